import { scopeUrl } from '../config/sections/infrastructure.ts';
import type { Spec } from '../config/spec.ts';
import { sum, unique } from '../core/collections.ts';
import { CLUSTER_LABEL, markOf } from '../gce/ownership.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Subject } from '../machine/user-metadata.ts';
import { imagePath } from '../machine/image.ts';
import { DEFAULT_NODES } from './groups.ts';
import type { Layout } from './layout.ts';
import { masterTag, nodeTag } from '../gce/names.ts';
import { ownAccount } from './observe.ts';
import { machineOf } from './offline.ts';

// Sizes and scopes default to the original's. A master's account has no role in the project, so its scope is no grant.
const NODE_SCOPES = ['storage-ro', 'logging-write', 'monitoring'].map(scopeUrl);
const MASTER_SCOPES = ['cloud-platform'].map(scopeUrl);

const LOCAL_SSD = {
  type: 'SCRATCH',
  interface: 'NVME',
  autoDelete: true,
  initializeParams: { diskType: 'local-ssd' },
};
const SPOT = { preemptible: true, automaticRestart: false, onHostMaintenance: 'TERMINATE' };

function machineTypeOf(spec: Spec, subject: Subject): string {
  const nodes = subject.pool ? 0 : sum(spec.nodePools, ({ count = DEFAULT_NODES }) => count);
  const cpus = 2 * 2 ** [10, 50, 100, 500].filter((step) => nodes > step).length;
  return machineOf(spec, subject).machineType ?? `e2-standard-${cpus}`;
}

/** An image or a family. */
export function wantedImage(spec: Spec, subject: Subject): string {
  const standard = `ubuntu-os-cloud/family/ubuntu-2404-lts-${architectureOf(machineTypeOf(spec, subject))}`;
  return imagePath(machineOf(spec, subject).image ?? standard, spec.project);
}

/** A template's properties, all but its metadata. */
export function machineProperties(
  spec: Spec,
  layout: Layout,
  subject: Subject,
  sourceImage: string,
): InstanceProperties {
  const { role, pool } = subject;
  const machine = machineOf(spec, subject);
  const machineType = machineTypeOf(spec, subject);
  const labels = { ...machine.labels, [CLUSTER_LABEL]: spec.name };
  const initializeParams = {
    sourceImage,
    diskSizeGb: String(machine.diskSizeGb ?? (pool ? 100 : 20)),
    diskType: machine.diskType ?? diskTypeFor(machineType),
    labels,
  };
  const nic = {
    network: layout.network,
    subnetwork: layout.subnet,
    aliasIpRanges: [{ ipCidrRange: '/24', subnetworkRangeName: layout.podRangeName }],
    ...(!layout.isPrivate && { accessConfigs: [{ name: 'external-nat', type: 'ONE_TO_ONE_NAT' }] }),
  };
  const properties = {
    description: markOf(spec),
    machineType,
    labels,
    tags: {
      items: unique([pool ? nodeTag(spec.name) : masterTag(spec.name), ...(machine.tags ?? [])]).toSorted(),
    },
    disks: [
      { boot: true, autoDelete: true, type: 'PERSISTENT', initializeParams },
      ...Array.from({ length: pool?.localSsds ?? 0 }, () => LOCAL_SSD),
    ],
    networkInterfaces: [nic],
    serviceAccounts: [
      {
        email: machine.serviceAccount ?? ownAccount(spec, role),
        scopes: pool ? (pool.scopes ?? NODE_SCOPES) : MASTER_SCOPES,
      },
    ],
    ...(machine.preemptible && { scheduling: SPOT }),
  };
  return properties;
}

/** From the third generation on there is no standard disk, and from the fourth there is only Hyperdisk. */
export function diskTypeFor(machineType: string, usual = 'pd-standard'): string {
  const generation = Number(/^[a-z](\d)/.exec(machineType)?.[1] ?? 1);
  if (generation >= 4) return 'hyperdisk-balanced';
  return generation === 3 && usual === 'pd-standard' ? 'pd-balanced' : usual;
}
