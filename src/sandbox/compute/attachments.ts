import { unlessEmpty } from '../google/api.ts';
import { invalid } from '../google/errors.ts';
import { addDisk, type DiskPlan, planDisk } from './disks.ts';
import { nameOf, scopeOf } from './links.ts';
import { inUse, notReady } from './rules.ts';
import { seriesOf } from './series.ts';
import type { Compute } from './state.ts';
import type { AttachedDisk, Disk, MachineType } from './types.ts';

/** A disk of an instance that is about to be made. A scratch disk is neither `existing` nor `planned`. */
export interface Attachment {
  given: AttachedDisk;
  existing?: Disk;
  planned?: DiskPlan;
}

export function planAttachment(
  compute: Compute,
  instance: string,
  given: AttachedDisk,
  index: number,
): Attachment {
  const at = `resource.disks[${index}]`;
  const zone = scopeOf(instance);
  if (given.type === 'SCRATCH') return { given };
  if (given.source) {
    const existing = compute.store.follow('disks', given.source, `${at}.source`);
    if (existing.zone !== zone)
      throw invalid(`${at}.source`, given.source, 'The disk must be in the same zone.');
    if (existing.users?.[0] && given.mode !== 'READ_ONLY') throw inUse(existing.selfLink, existing.users[0]);
    if (existing.status !== 'READY') throw notReady(existing.selfLink);
    return { given, existing };
  }
  const {
    diskName,
    diskSizeGb,
    diskType,
    sourceImage,
    sourceSnapshot,
    labels,
    provisionedIops,
    provisionedThroughput,
  } = given.initializeParams ?? {};
  if (given.boot && !sourceImage && !sourceSnapshot) {
    throw invalid(`${at}.initializeParams`, '', 'Boot disk must have a source specified.');
  }
  const name = diskName ?? (index === 0 ? nameOf(instance) : `${nameOf(instance)}-${index}`);
  const disk = {
    name,
    sizeGb: diskSizeGb ?? given.diskSizeGb,
    type: diskType,
    sourceImage,
    sourceSnapshot,
    labels,
    provisionedIops,
    provisionedThroughput,
    diskEncryptionKey: given.diskEncryptionKey,
  };
  return { given, planned: planDisk(compute, zone, disk, `${at}.initializeParams`) };
}

export const deviceNameOf = ({ type }: AttachedDisk, index: number) =>
  type === 'SCRATCH' ? `local-ssd-${index - 1}` : `persistent-disk-${index}`;

/** The disk as the instance shows it: `initializeParams` is input only, so it names a source instead. */
export function attach(
  compute: Compute,
  instance: string,
  type: MachineType,
  { given, existing, planned }: Attachment,
  index: number,
) {
  const disk = planned ? addDisk(compute, scopeOf(instance), planned) : existing;
  if (disk)
    Object.assign(disk, {
      users: [...(disk.users ?? []), instance],
      lastAttachTimestamp: compute.store.timestamp(),
    });
  const { initializeParams, ...settings } = given;
  return {
    type: 'PERSISTENT',
    mode: 'READ_WRITE',
    interface: seriesOf(type).isNvme ? 'NVME' : 'SCSI',
    boot: false,
    autoDelete: false,
    deviceName: deviceNameOf(given, index),
    ...settings,
    kind: 'compute#attachedDisk',
    index,
    source: disk?.selfLink,
    diskSizeGb: disk?.sizeGb ?? '375',
    diskEncryptionKey: disk?.diskEncryptionKey,
    architecture: disk?.architecture,
    guestOsFeatures: disk?.guestOsFeatures,
    licenses: disk?.licenses,
  };
}

export function detach({ store }: Compute, disk: Disk, instance: string): void {
  const others = disk.users?.filter((user) => user !== instance);
  Object.assign(disk, { users: unlessEmpty(others), lastDetachTimestamp: store.timestamp() });
}
