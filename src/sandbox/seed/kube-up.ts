import { KuberollError } from '../../core/errors.ts';
import { regionOf } from '../compute/links.ts';
import { createCluster } from '../kubernetes/cluster.ts';
import { hashOf, releaseFile } from '../release/files.ts';
import { isOld } from '../release/versions.ts';
import { type ClusterScenario, versionOf } from '../scenario.ts';
import { addBucket } from '../storage/buckets.ts';
import { storeObject } from '../storage/objects.ts';
import type { Residence, World } from '../world.ts';
import { TARBALLS } from './kube-env.ts';
import { podRangeOf, seedNetwork } from './kube-up-network.ts';
import { seedMasters, seedNodes } from './kube-up-vms.ts';
import { make } from './make.ts';
import { secretsOf } from './secrets.ts';

/** A cluster as the original kube-up.sh left it, in 2016 or in 2026. */
export async function seedKubeUp(world: World, wanted: ClusterScenario): Promise<Residence> {
  const { compute, scenario, traffic } = world;
  const { name: prefix, nodes, zones = [scenario.zone] } = wanted;
  const version = versionOf(wanted);
  checkEra(wanted);
  const region = regionOf(compute.store.zone(scenario.zone));
  const site = { prefix, version, region, nodes, legacy: isOld(version) };
  const nic = await seedNetwork(compute, site);
  const { address: masterAddress } = await make(compute, 'addresses', region, {
    name: `${prefix}-master-ip`,
  });

  const cluster = await createCluster({
    ...scenario.kubernetes,
    name: prefix,
    version,
    traffic,
    time: world.time,
  });
  const secrets = await secretsOf(cluster, version);
  const master = { ...secrets.shared, ...secrets.master, ...secrets.certificates };
  const residence = {
    cluster,
    version,
    names: [masterAddress],
    secrets: { master, node: { ...secrets.shared, ...secrets.node } },
  };
  world.residences.set(cluster.authority.cert, residence);

  const extra = { MULTIZONE: zones.length > 1 ? 'true' : '', ...wanted.kubeEnv };
  const facts = {
    prefix,
    version,
    masterAddress,
    secrets,
    extra,
    masterDebugging: wanted.masterDebugging,
    project: scenario.project,
    zone: scenario.zone,
  };
  const origin = { ...facts, podRange: podRangeOf(site), folder: stageTarballs(world, prefix, version) };
  await seedMasters({ world, wanted, zones, nic, origin });
  await seedNodes({ world, wanted, zones, nic, origin });
  return residence;
}

function checkEra(wanted: ClusterScenario): void {
  const { madeBy, distro, masterDistro, masterVersion } = wanted;
  const is2016 = madeBy === 'kube-up-2016';
  const stray = [versionOf(wanted), masterVersion].find((version) => version && isOld(version) !== is2016);
  if (stray) {
    const remedy = `Use madeBy: ${is2016 ? 'kube-up-2026' : 'kube-up-2016'}, or a release of that time.`;
    throw new KuberollError('bad-scenario', `${madeBy} cannot have made a cluster at ${stray}.`, { remedy });
  }
  if (!is2016 && [distro, masterDistro].includes('debian')) {
    throw new KuberollError('bad-scenario', `${madeBy} has no debian VMs.`, { remedy: 'Use gci.' });
  }
}

/** kube-up uploads its own tarballs, to URLs that hold no version. */
function stageTarballs({ storage, scenario }: World, prefix: string, version: string): string {
  const name = `kubernetes-staging-${hashOf('md5', scenario.project).slice(0, 10)}${isOld(version) ? '' : '-us-central1'}`;
  const bucket = storage.buckets.get(name) ?? addBucket(storage, { name });
  for (const file of Object.values(TARBALLS)) {
    const content = releaseFile(version, file);
    if (content) storeObject(storage, bucket, { name: `${prefix}-devel/${file}`, content });
  }
  return `https://storage.googleapis.com/${name}/${prefix}-devel`;
}
