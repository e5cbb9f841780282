import { regionOf, ROOT } from '../compute/links.ts';
import type { NetworkInterface, Properties } from '../compute/types.ts';
import { hashOf } from '../release/files.ts';
import { isOld } from '../release/versions.ts';
import type { ClusterScenario } from '../scenario.ts';
import type { World } from '../world.ts';
import { seedGroup, shares } from './groups.ts';
import { kubeUpMetadata, type Origin } from './kube-env.ts';
import { EXTERNAL_ADDRESS, make, metadataOf, scopesOf } from './make.ts';

const SCOPES = ['monitoring', 'logging.write', 'devstorage.read_only'];

interface Seeding {
  world: World;
  wanted: ClusterScenario;
  zones: string[];
  nic: NetworkInterface;
  origin: Omit<Origin, 'role' | 'distro'>;
}

function imageOf({ version, distro }: Origin): string {
  if (!isOld(version)) return `${ROOT}projects/cos-cloud/global/images/cos-121-18867-90-38`;
  return `${ROOT}projects/google-containers/global/images/${distro === 'gci' ? 'gci-beta-55-8872-47-0' : 'container-vm-v20161025'}`;
}

function nodeProperties(origin: Origin, nic: NetworkInterface): Properties {
  const old = isOld(origin.version);
  const initializeParams = { sourceImage: imageOf(origin), diskSizeGb: '100', diskType: 'pd-standard' };
  return {
    machineType: old ? 'n1-standard-2' : 'e2-standard-2',
    canIpForward: old,
    disks: [{ boot: true, autoDelete: true, initializeParams }],
    networkInterfaces: [nic],
    metadata: metadataOf(kubeUpMetadata(origin)),
    tags: { items: [`${origin.prefix}-minion`] },
    scheduling: { automaticRestart: true, onHostMaintenance: 'MIGRATE', preemptible: false },
    serviceAccounts: [{ email: 'default', scopes: scopesOf(...(old ? ['compute'] : []), ...SCOPES) }],
  };
}

export async function seedNodes({ world: { compute }, wanted, zones, nic, origin }: Seeding): Promise<void> {
  const { prefix, version } = origin;
  const { distro = isOld(version) ? 'debian' : 'gci', regional, maxPerGroup } = wanted;
  const properties = nodeProperties({ ...origin, role: 'node', distro }, nic);
  const { global } = compute.store;
  const template = await make(compute, 'instanceTemplates', global, {
    name: `${prefix}-minion-template`,
    properties,
  });
  if (!isOld(version)) {
    // Made whether or not there are Windows nodes.
    const windows = { ...properties, metadata: metadataOf({ 'cluster-name': `${prefix}\n` }) };
    await make(compute, 'instanceTemplates', global, {
      name: `${prefix}-windows-node-template`,
      properties: windows,
    });
  }
  const places = regional ? zones.slice(0, 1) : zones;
  for (const [place, inZone] of shares(wanted.nodes, places.length).entries()) {
    const sizes = shares(inZone, Math.max(1, Math.ceil(inZone / maxPerGroup)));
    for (const [index, size] of sizes.entries()) {
      const name = `${prefix}-minion-group${index < sizes.length - 1 ? `-${index + 1}` : ''}`;
      await seedGroup(compute, {
        ...wanted,
        name,
        size,
        zone: places[place] ?? '',
        template: template.selfLink,
      });
    }
  }
}

export async function seedMasters(seeding: Seeding): Promise<void> {
  const { world, wanted, zones, origin } = seeding;
  const { compute } = world;
  const first = `${origin.prefix}-master`;
  const names = Array.from({ length: wanted.masters }, (_, index) =>
    index === 0 ? first : `${first}-${hashOf('md5', String(index)).slice(0, 3)}`,
  );
  const instances: string[] = [];
  for (const [index, name] of names.entries()) {
    const zone = compute.store.zone(zones[index % zones.length] ?? '');
    instances.push(await seedMaster(seeding, zone, names.slice(0, index + 1), name));
  }
  if (names.length === 1) return;
  // With replicas, the static address moves to a load balancer.
  const region = regionOf(compute.store.zone(origin.zone));
  const { selfLink: target } = await make(compute, 'targetPools', region, { name: first, instances });
  await make(compute, 'forwardingRules', region, {
    name: first,
    target,
    portRange: '443',
    IPAddress: origin.masterAddress,
  });
}

async function seedMaster(
  { world, wanted, nic, origin }: Seeding,
  zone: string,
  peers: string[],
  name: string,
) {
  const { compute } = world;
  const { masterVersion: version = origin.version, masterDistro: distro } = wanted;
  // A master at another version has been through upgrade.sh, which points it at the release.
  const release = isOld(version) ? 'https://storage.googleapis.com/kubernetes-release' : 'https://dl.k8s.io';
  const folder = version === origin.version ? origin.folder : `${release}/release/${version}`;
  const extra = { ...origin.extra, INITIAL_ETCD_CLUSTER: peers.join(','), NUM_NODES: String(wanted.nodes) };
  const own: Origin = { ...origin, role: 'master', distro, version, folder, extra };
  const data = await make(compute, 'disks', zone, {
    name: `${name}-pd`,
    sizeGb: '20',
    type: `${zone}/diskTypes/pd-ssd`,
  });
  const natIP = wanted.masters === 1 ? origin.masterAddress : undefined;
  const { selfLink } = await make(compute, 'instances', zone, {
    name,
    machineType: `${zone}/machineTypes/${isOld(version) ? 'n1-standard-1' : 'e2-standard-2'}`,
    canIpForward: true,
    disks: [
      {
        boot: true,
        autoDelete: true,
        initializeParams: { sourceImage: imageOf(own), diskSizeGb: isOld(version) ? '10' : '20' },
      },
      { source: data.selfLink, deviceName: 'master-pd', autoDelete: false },
    ],
    networkInterfaces: [{ ...nic, accessConfigs: [{ ...EXTERNAL_ADDRESS, natIP }] }],
    metadata: metadataOf(kubeUpMetadata(own)),
    tags: { items: [`${origin.prefix}-master`] },
    serviceAccounts: [{ email: 'default', scopes: scopesOf('compute', ...SCOPES) }],
  });
  return selfLink;
}
