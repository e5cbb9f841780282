import { bootOf } from '../boot/boot.ts';
import { DATA_DISK_DEVICE } from '../boot/layout.ts';
import { omit, pick, when } from '../core/collections.ts';
import { liveMetadata, withMetadata } from '../gce/metadata.ts';
import { locate, nameOf, parentOf } from '../gce/paths.ts';
import { seriesOf } from '../gce/series.ts';
import {
  attachedBootDisk,
  type AttachedDisk,
  type Disk,
  type Instance,
  type InstanceProperties,
  type NetworkInterface,
  type VmBody,
} from '../gce/types.ts';
import { prefixLength } from '../net/ranges.ts';
import type { Reader } from '../session/session.ts';
import { withInterfaceFor } from './hardware.ts';
import { SHARED_FIELDS } from './settings.ts';

// A VM that is read back cannot be sent again as it is: it has fields that are output only, and it
// names a boot disk that dies with it.

/** New for each replacement, so that a rerun can tell a VM that it made from one with the same settings. */
export const STAMP_LABEL = 'kuberoll-stamp';
export const TEMPLATE_LABEL = 'kuberoll-template';
/** On the VMs and disks that a restore has made. */
export const RESTORE_LABEL = 'kuberoll-restore';

const OUTPUT_ONLY = `kind id selfLink zone creationTimestamp status statusMessage cpuPlatform fingerprint
  labelFingerprint lastStartTimestamp lastStopTimestamp lastSuspendedTimestamp startRestricted resourceStatus
  satisfiesPzs satisfiesPzi sourceMachineImage`.split(/\s+/);

export const dataDiskOf = ({ disks }: InstanceProperties) =>
  disks?.find(({ deviceName, boot }) => deviceName === DATA_DISK_DEVICE && !boot);

/** The request that would make this VM again. */
function bodyOf(instance: Instance, bootDisk: Disk): VmBody {
  const metadata = [...liveMetadata(instance)].filter(
    ([key]) => key !== bootOf(instance).controlPlane?.restore?.key,
  );
  return {
    ...withMetadata(omit(instance, ...OUTPUT_ONLY), metadata),
    name: instance.name,
    labels: omit(instance.labels ?? {}, RESTORE_LABEL),
    tags: { items: instance.tags?.items },
    disks: instance.disks?.map((disk) => diskToMake(disk, bootDisk)),
    networkInterfaces: instance.networkInterfaces?.map((nic) => ({
      ...omit(nic, 'kind', 'name', 'fingerprint', 'ipv6AccessType'),
      accessConfigs: nic.accessConfigs?.map((config) => omit(config, 'kind')),
    })),
  };
}

function diskToMake(attached: AttachedDisk, bootDisk: Disk): AttachedDisk {
  const disk = pick(attached, (key) => /^(boot|autoDelete|deviceName|mode|type|interface|source)$/.test(key));
  if (disk.type === 'SCRATCH')
    return { ...disk, initializeParams: { diskType: `${parentOf(bootDisk.type)}/local-ssd` } };
  if (!disk.boot) return { ...disk, autoDelete: false };
  const { sourceImage, sizeGb: diskSizeGb, type: diskType, labels, diskEncryptionKey } = bootDisk;
  const speed = pick<Partial<Disk>>(bootDisk, (key) => key.startsWith('provisioned'));
  const initializeParams = { ...speed, sourceImage, diskSizeGb, diskType, labels };
  const encryption = { diskEncryptionKey: keyToGive(diskEncryptionKey) };
  return { ...omit(disk, 'source'), initializeParams, ...encryption };
}

/** A Cloud KMS key is read back with its version, and given without. */
export function keyToGive(key: Disk['diskEncryptionKey']): Disk['diskEncryptionKey'] {
  return key?.kmsKeyName ? { kmsKeyName: key.kmsKeyName.replace(/\/cryptoKeyVersions\/.*/, '') } : undefined;
}

/** What a master has in common with its peers, as a template states it. */
export function propertiesOf(body: VmBody): InstanceProperties {
  return {
    ...pick(body, (key) => SHARED_FIELDS.includes(key)),
    machineType: nameOf(body.machineType),
    labels: omit(body.labels ?? {}, STAMP_LABEL, TEMPLATE_LABEL),
    metadata: body.metadata,
    disks: body.disks?.filter(({ boot }) => boot).map((disk) => withDiskType(disk, nameOf)),
    networkInterfaces: body.networkInterfaces?.map(withoutAddresses),
  };
}

function withoutAddresses(nic: NetworkInterface): NetworkInterface {
  return {
    ...omit(nic, 'networkIP', 'ipv6Address', 'internalIpv6PrefixLength', 'ipv6AccessConfigs'),
    accessConfigs: nic.accessConfigs?.map((config) => omit(config, 'natIP')),
    aliasIpRanges: nic.aliasIpRanges?.map((range) => ({
      ...range,
      ipCidrRange: `/${prefixLength(range.ipCidrRange)}`,
    })),
  };
}

function withDiskType(disk: AttachedDisk, convert: (type: string) => string): AttachedDisk {
  const diskType = convert(disk.initializeParams?.diskType ?? 'pd-standard');
  return { ...disk, initializeParams: { ...disk.initializeParams, diskType } };
}

const isAboutAddresses = (field: string) => /network|^(internal)?ipv6|^alias|^accessConfigs$/i.test(field);

/** A template's properties with the name, addresses and other disks of the master that `own` makes. */
export function bodyFrom(
  properties: InstanceProperties,
  own: VmBody,
  labels: Record<string, string>,
): VmBody {
  const { project, zone } = locate(own.machineType);
  const inZone = (collection: string) => (name: string) =>
    `projects/${project}/zones/${zone}/${collection}/${name}`;
  const bootDisks = properties.disks?.map((disk) => withDiskType(disk, inZone('diskTypes'))) ?? [];
  const others = own.disks?.filter(({ boot }) => !boot) ?? [];
  const losesGpus =
    seriesOf(own.machineType)?.gpus === 'built-in' && nameOf(own.machineType) !== properties.machineType;
  return {
    ...omit(own, 'resourceManagerTags', ...when(losesGpus, 'guestAccelerators'), ...SHARED_FIELDS),
    ...pick(properties, (key) => SHARED_FIELDS.includes(key)),
    name: own.name,
    machineType: inZone('machineTypes')(properties.machineType),
    metadata: properties.metadata,
    labels: { ...properties.labels, ...labels },
    disks: [
      ...bootDisks,
      ...others.map((disk) => withInterfaceFor(properties.machineType, own.machineType, disk)),
    ],
    networkInterfaces: own.networkInterfaces?.map((nic, index) => ({
      ...pick(nic, isAboutAddresses),
      ...pick(properties.networkInterfaces?.[index] ?? nic, (key) => !isAboutAddresses(key)),
    })),
  };
}

/** What a master was before it was given `target`, with the addresses, the disks and the edits by hand that it has now. */
export function revert(current: VmBody, { former, target }: Record<'former' | 'target', VmBody>): VmBody {
  const [before, after] = [propertiesOf(former), propertiesOf(target)];
  const changed = ([...SHARED_FIELDS, 'networkInterfaces'] as (keyof InstanceProperties)[]).filter(
    (field) => JSON.stringify(before[field]) !== JSON.stringify(after[field]),
  );
  const { machineType, metadata, disks } = before;
  const settings = Object.fromEntries(changed.map((field) => [field, before[field]]));
  return bodyFrom(
    { ...propertiesOf(current), ...settings, machineType, metadata, disks, labels: {} },
    current,
    former.labels ?? {},
  );
}

export async function readBody({ compute }: Reader, instance: Instance): Promise<VmBody> {
  return bodyOf(instance, await compute.get<Disk>(attachedBootDisk(instance)?.source ?? ''));
}

export function isMadeFrom(instance: InstanceProperties, body: InstanceProperties): boolean {
  return (
    instance.labels?.[STAMP_LABEL] === body.labels?.[STAMP_LABEL] &&
    bootOf(instance).version === bootOf(body).version
  );
}
