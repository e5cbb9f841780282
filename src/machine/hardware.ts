import { isMapping, omit } from '../core/collections.ts';
import { nameOf } from '../gce/paths.ts';
import { diskTypeFor, seriesName, seriesOf } from '../gce/series.ts';
import { type AttachedDisk, bootDiskOf, type InstanceProperties } from '../gce/types.ts';

// The settings that take more than one field of a template. Each function changes its argument, and
// changes nothing that is already as it should be, since any change replaces every VM.

/** Holds the digest of the `properties` that were set. */
export const PROPERTIES_LABEL = 'kuberoll-properties';

const LOCAL_SSD = {
  type: 'SCRATCH',
  interface: 'NVME',
  autoDelete: true,
  initializeParams: { diskType: 'local-ssd' },
};

export const localSsdsOf = ({ disks = [] }: InstanceProperties) =>
  disks.filter(({ type }) => type === 'SCRATCH');

export const isSpot = ({ scheduling }: InstanceProperties) => scheduling?.provisioningModel === 'SPOT';

/** Spot, or of the older kind that lasts a day at most. */
export const isPreemptible = (vm: InstanceProperties) => isSpot(vm) || vm.scheduling?.preemptible === true;

export const hasGpus = ({ guestAccelerators = [], machineType }: InstanceProperties) =>
  guestAccelerators.length > 0 || seriesOf(machineType)?.gpus === 'built-in';

/** Such a VM cannot be migrated live, and Compute Engine refuses one that asks to be. */
export const stopsForMaintenance = (vm: InstanceProperties) => isPreemptible(vm) || hasGpus(vm);

export function setMaintenance(vm: InstanceProperties): void {
  const others = omit(vm.scheduling ?? {}, 'onHostMaintenance');
  vm.scheduling = stopsForMaintenance(vm) ? { ...others, onHostMaintenance: 'TERMINATE' } : others;
}

const PREEMPTION = ['preemptible', 'automaticRestart', 'provisioningModel', 'instanceTerminationAction'];
const PREEMPTIBLE = { preemptible: true, automaticRestart: false };
// A managed group takes only VMs that stop when they are preempted.
const SPOT = { ...PREEMPTIBLE, provisioningModel: 'SPOT', instanceTerminationAction: 'STOP' };

export function setSpot(vm: InstanceProperties, isOn: boolean): void {
  if (isOn !== isSpot(vm)) vm.scheduling = { ...omit(vm.scheduling ?? {}, ...PREEMPTION), ...(isOn && SPOT) };
}

/** A Spot VM stays one. */
export function setPreemptible(vm: InstanceProperties, isOn: boolean): void {
  if (isSpot(vm) || isOn === isPreemptible(vm)) return;
  vm.scheduling = { ...omit(vm.scheduling ?? {}, ...PREEMPTION), ...(isOn && PREEMPTIBLE) };
}

export function setLocalSsds(vm: InstanceProperties, count: number): void {
  const ssds = localSsdsOf(vm);
  const added = Array.from({ length: Math.max(0, count - ssds.length) }, () => structuredClone(LOCAL_SSD));
  vm.disks &&= [...vm.disks.filter((disk) => ssds.indexOf(disk) < count), ...added];
}

/** A disk's provisioned speed belongs to its type. */
export function setBootDiskType(vm: InstanceProperties, diskType: string): void {
  const disk = bootDiskOf(vm);
  if (!disk) return;
  if (disk.diskType !== diskType) {
    delete disk.provisionedIops;
    delete disk.provisionedThroughput;
  }
  disk.diskType = diskType;
}

/** Another series may take another boot disk and other interfaces, and has other CPUs and GPUs. */
export function setMachineType(vm: InstanceProperties, machineType: string): void {
  const former = vm.machineType;
  vm.machineType = machineType;
  if (former === machineType) return;
  if (seriesOf(former)?.gpus === 'built-in') delete vm.guestAccelerators;
  if (seriesName(former) === seriesName(machineType)) return;

  // One that `properties` may have set is the user's to change.
  if (!vm.labels?.[PROPERTIES_LABEL]) delete vm.minCpuPlatform;
  const diskType = nameOf(bootDiskOf(vm)?.diskType ?? 'pd-standard');
  const suitable = diskTypeFor(machineType, diskType);
  if (suitable !== diskType) setBootDiskType(vm, suitable);
  vm.disks &&= vm.disks.map((disk) => withInterfaceFor(machineType, former, disk));
  for (const nic of vm.networkInterfaces ?? [])
    if (nic.nicType === 'VIRTIO_NET' && seriesOf(machineType)?.isNvmeOnly) nic.nicType = 'GVNIC';
}

/** A disk that is read back names the interface that its series gave it. With none, the new series picks its own. */
export function withInterfaceFor(machineType: string, former: string, disk: AttachedDisk): AttachedDisk {
  const [isNvme, wasNvme] = [machineType, former].map((type) => seriesOf(type)?.isNvmeOnly === true);
  const isKnown = seriesOf(machineType) && seriesOf(former);
  if (seriesName(machineType) === seriesName(former) || (isKnown && isNvme === wasNvme)) return disk;
  return disk.type === 'SCRATCH' ? { ...disk, interface: 'NVME' } : omit(disk, 'interface');
}

/** Blocks are merged and lists replaced, except that disks and network interfaces are merged one by one. */
export function setFields(vm: InstanceProperties, fields: Partial<InstanceProperties>): void {
  const { disks = [], networkInterfaces = [], ...others } = structuredClone(fields);
  merge(vm, others);
  for (const [index, disk] of disks.entries()) {
    const own = vm.disks?.find((one) => (index === 0 ? one.boot : one.deviceName === disk.deviceName));
    if (own) merge(own, disk);
    else vm.disks?.push(disk);
  }
  for (const [index, nic] of networkInterfaces.entries()) {
    const own = vm.networkInterfaces?.[index];
    if (own) merge(own, nic);
    else vm.networkInterfaces?.push(nic);
  }
}

function merge(target: object, fields: object): void {
  const own = target as Record<string, unknown>;
  for (const [key, value] of Object.entries(fields)) {
    if (isMapping(value) && isMapping(own[key])) merge(own[key], value);
    else if (!isImpliedBy(own[key], value)) own[key] = value;
  }
}

/** Compute Engine adds defaults to what it stores, and gives a path back as a URL. */
function isImpliedBy(live: unknown, given: unknown): boolean {
  if (typeof live === 'string' && typeof given === 'string')
    return live === given || (live.startsWith('https:') && live.endsWith(`/${given}`));
  if (Array.isArray(given))
    return (
      Array.isArray(live) &&
      live.length === given.length &&
      given.every((one, at) => isImpliedBy(live[at], one))
    );
  if (!isMapping(given)) return live === given;
  return isMapping(live) && Object.entries(given).every(([key, one]) => isImpliedBy(live[key], one));
}
