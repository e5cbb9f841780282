import { writeFile } from 'node:fs/promises';
import { dump } from 'js-yaml';
import { ROOT } from '../compute/links.ts';
import type { ClusterScenario } from '../scenario.ts';
import type { Residence, World } from '../world.ts';
import { seedEtcdHosts } from './etcd-hosts.ts';
import { seedCustomTemplate, seedGroup } from './groups.ts';
import { seedKubeUp } from './kube-up.ts';
import { seedKuberoll } from './kuberoll.ts';
import { make } from './make.ts';

export interface Surroundings {
  dir: string;
  env: Record<string, string> & { KUBECONFIG: string };
  manifests: unknown[];
}

/** Makes all that the project holds when the sandbox opens. */
export async function seedScenario(world: World, { dir, env, manifests }: Surroundings): Promise<void> {
  const { compute, scenario } = world;
  const { cluster: wanted } = scenario;
  const mode =
    wanted?.madeBy === 'kube-up-2016' ? { IPv4Range: '10.240.0.0/16' } : { autoCreateSubnetworks: true };
  await make(compute, 'networks', compute.store.global, { name: 'default', ...mode });
  if (compute.host) {
    const shared = { name: 'shared', autoCreateSubnetworks: false };
    await make(compute, 'networks', `${ROOT}projects/${compute.host.id}/global`, shared);
  }
  if (!wanted) return;

  if (wanted.madeBy === 'kuberoll') {
    compute.seeding = false;
    await seedKuberoll(world, wanted, dir, env);
    compute.seeding = true;
  } else {
    await writeKubeconfig(world, wanted, await seedKubeUp(world, wanted), env.KUBECONFIG);
  }
  // With real VMs there is no simulated cluster to fill.
  const [residence] = world.residences.values();
  if (!residence) return;
  await seedOtherGroups(world, wanted, residence.version);
  const { cluster } = residence;
  if (wanted.etcdHosts > 0) await seedEtcdHosts(world, wanted, cluster, dir);
  cluster.settle();
  if (scenario.kubernetes.podsPerNode > 0) cluster.addFillerPods(scenario.kubernetes.podsPerNode);
  cluster.apply(manifests);
  cluster.settle();
  cluster.ledger.reset();
}

async function writeKubeconfig(
  { scenario }: World,
  { name }: ClusterScenario,
  residence: Residence,
  file: string,
) {
  const { auth, certificateSeconds } = scenario.kubernetes;
  const kubeconfig = await residence.cluster.kubeconfig({
    server: `https://${residence.names[0]}`,
    context: `${scenario.project}_${name}`,
    auth,
    validMs: certificateSeconds === undefined ? undefined : certificateSeconds * 1000,
  });
  await writeFile(file, dump(kubeconfig, { lineWidth: -1 }), { mode: 0o600 });
}

async function seedOtherGroups({ compute, scenario }: World, wanted: ClusterScenario, version: string) {
  const nic = compute.store.all('instances')[0]?.networkInterfaces[0] ?? {};
  const ofCluster = `global/instanceTemplates/${wanted.name}-minion-template`;
  for (const group of wanted.groups) {
    const template =
      group.boot === 'custom' ? await seedCustomTemplate(compute, group, version, nic) : ofCluster;
    await seedGroup(compute, { ...group, zone: group.zone ?? scenario.zone, template });
  }
}
