import { DATA_DISK_DEVICE } from '../boot/layout.ts';
import type { Spec } from '../config/spec.ts';
import { masterName, named } from '../gce/names.ts';
import { CLUSTER_LABEL, isOwnedBy, ownershipDescription } from '../gce/ownership.ts';
import { inRegion, inZone, locate, nameOf, regionOf } from '../gce/paths.ts';
import { diskTypeFor } from '../gce/series.ts';
import type { TemplateBody, VmBody } from '../gce/types.ts';
import { bodyFrom, TEMPLATE_LABEL } from '../machine/body.ts';
import type { Inventory } from './inventory.ts';
import type { Layout } from './layout.ts';
import { want, type Wanted } from './wanted.ts';

/** The place of one master: what outlives its VM. All but `zone` are paths. */
export interface MasterSlot {
  zone: string;
  vm: string;
  disk: string;
  internal: string;
  external?: string;
}

export const addressPath = ({ project, zone }: Spec, prefix: string, suffix: string) =>
  inRegion(project, regionOf(zone), 'addresses', named(prefix, suffix));

/** The address in the kubeconfig of a cluster that is not private. */
export const publicAddress = (spec: Spec) => addressPath(spec, spec.name, 'master-ip');

export const DEFAULT_DATA_DISK_GB = 20;

/** On the masters' data disks, where `down` finds it whichever file or state it is given. */
export const PROTECTION_LABEL = 'kuberoll-deletion-protection';

export function addressesOfSlot(
  spec: Spec,
  { masterCount, isPrivate }: Pick<Layout, 'masterCount' | 'isPrivate'>,
  index: number,
): Pick<MasterSlot, 'internal' | 'external'> {
  const name = masterName(spec.name, index);
  const external = masterCount === 1 ? publicAddress(spec) : addressPath(spec, name, 'external-ip');
  return { internal: addressPath(spec, name, 'internal-ip'), external: isPrivate ? undefined : external };
}

export function masterSlots(spec: Spec, layout: Layout, inventory: Inventory): MasterSlot[] {
  const { zones = [spec.zone] } = spec.masters;
  const placed = [...inventory.all('disks'), ...inventory.all('instances')].filter((item) =>
    isOwnedBy(spec, item),
  );
  const names = Array.from({ length: layout.masterCount }, (_, index) => masterName(spec.name, index));
  // A master stays where its data is, and the others take the zones that it leaves.
  const anchors = names.map((name) => {
    const anchor = placed.find((item) => item.name === named(name, 'pd') || item.name === name);
    return anchor && locate(anchor.selfLink).zone;
  });
  const free = names.map((_, index) => zones[index % zones.length]);
  for (const zone of anchors) if (free.includes(zone)) free.splice(free.indexOf(zone), 1);
  return names.map((name, index) => {
    const zone = anchors[index] ?? free.shift() ?? spec.zone;
    return {
      zone,
      vm: inZone(spec.project, zone, 'instances', name),
      disk: inZone(spec.project, zone, 'disks', named(name, 'pd')),
      ...addressesOfSlot(spec, layout, index),
    };
  });
}

export const wantInternalAddress = (spec: Spec, { subnet }: Layout, path: string) =>
  want(spec, path, { addressType: 'INTERNAL', subnetwork: subnet });

export function wantMasterSlot(spec: Spec, layout: Layout, slot: MasterSlot, machineType: string): Wanted[] {
  const disk = {
    // etcd waits for every write, so nothing slower will do.
    type: inZone(spec.project, slot.zone, 'diskTypes', diskTypeFor(machineType, 'pd-ssd')),
    sizeGb: String(spec.masters.dataDiskSizeGb ?? DEFAULT_DATA_DISK_GB),
    labels: {
      ...spec.masters.labels,
      [CLUSTER_LABEL]: spec.name,
      ...(spec.deletionProtection && { [PROTECTION_LABEL]: 'true' }),
    },
    ...(spec.masters.diskKmsKey && { diskEncryptionKey: { kmsKeyName: spec.masters.diskKmsKey } }),
  };
  return [
    want(spec, slot.disk, disk),
    wantInternalAddress(spec, layout, slot.internal),
    ...(slot.external ? [want(spec, slot.external, {})] : []),
  ];
}

/** The template's properties, with the master slot's name, addresses and data disk. */
export function masterBody(
  spec: Spec,
  slot: MasterSlot,
  template: TemplateBody,
  ipOf: (path: string) => string,
): VmBody {
  const { properties } = template;
  const dataDisk = {
    source: slot.disk,
    deviceName: DATA_DISK_DEVICE,
    boot: false,
    autoDelete: false,
    mode: 'READ_WRITE',
  };
  const own = {
    ...properties,
    name: nameOf(slot.vm),
    machineType: inZone(spec.project, slot.zone, 'machineTypes', properties.machineType),
    disks: [dataDisk],
    networkInterfaces: properties.networkInterfaces?.map((nic) => ({
      ...nic,
      networkIP: ipOf(slot.internal),
      accessConfigs: nic.accessConfigs?.map((config) => ({
        ...config,
        natIP: slot.external && ipOf(slot.external),
      })),
    })),
  };
  return bodyFrom(
    {
      ...properties,
      description: ownershipDescription(spec),
      metadata: { items: properties.metadata?.items },
    },
    own,
    { [TEMPLATE_LABEL]: template.name },
  );
}
