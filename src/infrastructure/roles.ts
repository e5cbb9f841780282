import { isDeepStrictEqual } from 'node:util';
import { bootOf } from '../boot/boot.ts';
import { artifactsFor, artifactsOf } from '../boot/new-cluster.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { templateOf } from '../gce/groups.ts';
import { masterTag, nodeTag } from '../gce/names.ts';
import { CLUSTER_LABEL, ownershipDescription } from '../gce/ownership.ts';
import { pathOf } from '../gce/paths.ts';
import {
  bootDiskOf,
  type InstanceProperties,
  type InstanceTemplate,
  type NetworkInterface,
} from '../gce/types.ts';
import { changedImage, imagePath, resolveFamily } from '../machine/image.ts';
import { interfacesWithoutProperties, settingsOf, withDefaults, withSettings } from '../machine/settings.ts';
import { machineOf, type Subject } from '../machine/user-metadata.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Artifact } from '../release/artifacts/types.ts';
import type { Reader } from '../session/session.ts';
import { type GroupPlan, planGroups } from './groups.ts';
import type { Layout } from './layout.ts';
import type { Live } from './live.ts';
import type { ProjectSnapshot } from './observe.ts';

/** The masters, or one pool. */
export interface RolePlan {
  subject: Subject;
  /** The template that its VMs run. Absent if it has none yet. */
  running?: InstanceTemplate;
  /** Of that template, or of the one to make, which gets its metadata once the addresses are known. */
  properties: InstanceProperties;
  /** What its VMs will have once the run is over, which may replace them. */
  wanted: InstanceProperties;
  groups: GroupPlan[];
  /** What its VMs fetch. */
  artifacts: Artifact[];
}

export const EXTERNAL_NAT = { name: 'external-nat', type: 'ONE_TO_ONE_NAT' };

const DEFAULT_ACCOUNT = /^\d+-compute@developer\.gserviceaccount\.com$/;

/** What the plans of all roles share. */
export interface Site {
  existing: ProjectSnapshot;
  layout: Layout;
  version: string;
  live?: Live;
  isExact: boolean;
}

export async function planMasters(reader: Reader, site: Site): Promise<RolePlan> {
  return planRole(reader, site, { role: 'master' }, [], site.live?.template);
}

/** With `isExact`, a new group of a pool that runs has a plan of its own: its zone may lack the old machine type. */
export async function planPool(reader: Reader, site: Site, pool: PoolConfig): Promise<RolePlan[]> {
  const { existing, isExact } = site;
  const groups = planGroups(reader.spec, pool, existing, isExact);
  const first = groups.find((group) => group.live)?.live;
  const running = first && existing.inventory.find<InstanceTemplate>(templateOf(first));
  const whole = await planRole(reader, site, { role: 'node', pool }, groups, running);
  const added = groups.filter(({ live }) => !live);
  if (!isExact || !running || added.length === 0) return [whole];
  return [
    { ...whole, groups: groups.filter(({ live }) => live) },
    await planRole(reader, site, whole.subject, added, undefined, { ...whole.wanted, metadata: undefined }),
  ];
}

async function planRole(
  reader: Reader,
  { layout, version, live, isExact }: Site,
  subject: Subject,
  groups: GroupPlan[],
  running?: InstanceTemplate,
  given = running?.properties,
): Promise<RolePlan> {
  const { spec } = reader;
  const properties = given ?? (await newProperties(reader, layout, subject));
  const wanted = isExact && running ? await propertiesInFile(reader, subject, properties) : properties;
  const { record } = bootOf(properties);
  const consumer = { role: subject.role, architecture: architectureOf(properties.machineType) };
  const artifacts = record
    ? artifactsOf(spec, record)
    : artifactsFor(spec, version, [consumer], live?.record);
  return { subject, running, properties, wanted, groups, artifacts };
}

/** What a VM has before any setting. */
function bareProperties(
  spec: Spec,
  { pool }: Subject,
  networkInterfaces?: NetworkInterface[],
): InstanceProperties {
  const labels = { [CLUSTER_LABEL]: spec.name };
  return {
    description: ownershipDescription(spec),
    machineType: '',
    labels,
    tags: { items: [pool ? nodeTag(spec.name) : masterTag(spec.name)] },
    disks: [{ boot: true, autoDelete: true, type: 'PERSISTENT', initializeParams: { labels } }],
    networkInterfaces,
  };
}

/** A template's properties, all but its metadata. */
async function newProperties(reader: Reader, layout: Layout, subject: Subject): Promise<InstanceProperties> {
  const { spec } = reader;
  const nic = {
    network: layout.network,
    subnetwork: layout.subnet,
    aliasIpRanges: [{ ipCidrRange: '/24', subnetworkRangeName: layout.podRangeName }],
    ...(!layout.isPrivate && { accessConfigs: [EXTERNAL_NAT] }),
  };
  const settings = withDefaults(spec, subject.role, machineOf(spec, subject));
  // The image itself, not its family, so that a VM repaired months later is like the others.
  const image = pathOf(await resolveFamily(reader, imagePath(settings.image ?? '', spec.project)));
  return withSettings(bareProperties(spec, subject, [nic]), { ...settings, image });
}

/**
 * `live` itself if it has every setting as the file or its default says. Otherwise the properties of a new machine,
 * with the metadata and network of `live`, and with its image as long as that is of the right family.
 */
export async function propertiesInFile(
  reader: Reader,
  subject: Subject,
  live: InstanceProperties,
): Promise<InstanceProperties> {
  const { spec } = reader;
  const settings = withDefaults(spec, subject.role, machineOf(spec, subject), live);
  const image = await changedImage(reader, live, imagePath(settings.image ?? '', spec.project));
  // A VM reads its account back by its address.
  const email = live.serviceAccounts?.[0]?.email ?? '';
  const isDefault = settings.serviceAccount === 'default' && DEFAULT_ACCOUNT.test(email);
  const wanted = withSettings(bareProperties(spec, subject, interfacesWithoutProperties(live)), {
    ...settings,
    image: image ?? pathOf(bootDiskOf(live)?.sourceImage ?? ''),
    ...(isDefault && { serviceAccount: email }),
  });
  return isDeepStrictEqual(settingsOf(wanted), settingsOf(live))
    ? live
    : { ...wanted, metadata: live.metadata };
}
