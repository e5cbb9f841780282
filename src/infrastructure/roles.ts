import { bootOf } from '../boot/boot.ts';
import { artifactsFor, artifactsOf } from '../boot/new-cluster.ts';
import { templateOf } from '../gce/groups.ts';
import { masterTag, nodeTag } from '../gce/names.ts';
import { CLUSTER_LABEL, ownershipDescription } from '../gce/ownership.ts';
import { pathOf } from '../gce/paths.ts';
import type { InstanceProperties, InstanceTemplate } from '../gce/types.ts';
import { imagePath, resolveFamily } from '../machine/image.ts';
import { withDefaults, withSettings } from '../machine/settings.ts';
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
  groups: GroupPlan[];
  /** What its VMs fetch. */
  artifacts: Artifact[];
}

export async function planRole(
  reader: Reader,
  existing: ProjectSnapshot,
  layout: Layout,
  subject: Subject,
  version: string,
  live?: Live,
): Promise<RolePlan> {
  const { spec } = reader;
  const { role, pool } = subject;
  const groups = pool ? planGroups(spec, pool, existing) : [];
  const group = groups.find((one) => one.live)?.live;
  const running = pool
    ? group && existing.inventory.find<InstanceTemplate>(templateOf(group))
    : live?.template;
  const properties = running?.properties ?? (await newProperties(reader, layout, subject));
  const { record } = bootOf(properties);
  const consumer = { role, architecture: architectureOf(properties.machineType) };
  const artifacts = record
    ? artifactsOf(spec, record)
    : artifactsFor(spec, version, [consumer], live?.record);
  return { subject, running, properties, groups, artifacts };
}

/** A template's properties, all but its metadata. */
async function newProperties(reader: Reader, layout: Layout, subject: Subject): Promise<InstanceProperties> {
  const { spec } = reader;
  const labels = { [CLUSTER_LABEL]: spec.name };
  const nic = {
    network: layout.network,
    subnetwork: layout.subnet,
    aliasIpRanges: [{ ipCidrRange: '/24', subnetworkRangeName: layout.podRangeName }],
    ...(!layout.isPrivate && { accessConfigs: [{ name: 'external-nat', type: 'ONE_TO_ONE_NAT' }] }),
  };
  const bare = {
    description: ownershipDescription(spec),
    machineType: '',
    labels,
    tags: { items: [subject.pool ? nodeTag(spec.name) : masterTag(spec.name)] },
    disks: [{ boot: true, autoDelete: true, type: 'PERSISTENT', initializeParams: { labels } }],
    networkInterfaces: [nic],
  };
  const settings = withDefaults(spec, subject.role, machineOf(spec, subject));
  // The image itself, not its family, so that a VM repaired months later is like the others.
  const image = pathOf(await resolveFamily(reader, imagePath(settings.image ?? '', spec.project)));
  return withSettings(bare, { ...settings, image });
}
