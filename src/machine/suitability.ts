import { when } from '../core/collections.ts';
import { counted, listed } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import { ATTACHED_GPUS, diskTypeFor, isBuiltInGpu, refusesDisk, type Series } from '../gce/series.ts';
import type { InstanceProperties, MachineType } from '../gce/types.ts';
import { hasGpus, isPreemptible, localSsdsOf } from './hardware.ts';

/** Why Compute Engine would refuse to create a VM. */
export interface Objection {
  /** Follows the machine type's name. */
  problem: string;
  remedy: string;
}

/** `machine` is the API's own account of the machine type, which beats the table of series. */
export function objectionsTo(vm: InstanceProperties, series: Series, machine: MachineType): Objection[] {
  return [
    ...toDiskTypes(vm, series),
    ...toInterfaces(vm, series),
    ...toLocalSsds(vm, series, machine),
    ...toGpus(vm, series, machine),
    ...toScheduling(vm),
    ...when(series.picksCpuPlatform && !/^(automatic)?$/i.test(vm.minCpuPlatform ?? ''), {
      problem: 'cannot be given a minimum CPU platform',
      remedy: 'Leave `minCpuPlatform` out, or choose another series, such as N2.',
    }),
  ];
}

function toDiskTypes({ disks = [], machineType }: InstanceProperties, series: Series): Objection[] {
  return disks.flatMap(({ boot, initializeParams, deviceName }) => {
    const type = nameOf(initializeParams?.diskType ?? '');
    return when(refusesDisk(series, type), {
      problem: `takes no ${type} disk`,
      remedy: `Set ${boot ? '`diskType`' : `the type of disk ${deviceName}`} to ${diskTypeFor(machineType, type)}.`,
    });
  });
}

function toInterfaces(
  { disks = [], networkInterfaces = [] }: InstanceProperties,
  series: Series,
): Objection[] {
  if (!series.isNvmeOnly) return [];
  return [
    ...when(
      disks.some((disk) => disk.interface === 'SCSI'),
      { problem: 'takes no SCSI disk', remedy: "Leave the disk's `interface` out, or set it to NVME." },
    ),
    ...when(
      networkInterfaces.some(({ nicType }) => nicType === 'VIRTIO_NET'),
      { problem: 'takes no VirtIO network interface', remedy: 'Leave `nicType` out, or set it to GVNIC.' },
    ),
  ];
}

function toLocalSsds(vm: InstanceProperties, { localSsds }: Series, machine: MachineType): Objection[] {
  const count = localSsdsOf(vm).length;
  const bundled = machine.bundledLocalSsds?.partitionCount;
  if (count === 0 || !localSsds || (!bundled && machine.name.endsWith('lssd'))) return [];
  const [, counts = []] = localSsds.find(([mostCpus]) => machine.guestCpus <= mostCpus) ?? [];
  const allowed = bundled ? [bundled] : counts;
  if (allowed.includes(count)) return [];
  if (allowed.length === 0) {
    const remedy = 'Leave `localSsds` out, or choose an N1 or N2 type, or one that ends in -lssd.';
    return [{ problem: 'takes no local SSD', remedy }];
  }
  const choices = listed(allowed.map(String), Infinity).replace(' and ', ' or ');
  return [
    { problem: `cannot have ${counted(count, 'local SSD')}`, remedy: `Set \`localSsds\` to ${choices}.` },
  ];
}

function toGpus(
  { guestAccelerators = [] }: InstanceProperties,
  series: Series,
  machine: MachineType,
): Objection[] {
  const [gpu, another] = guestAccelerators;
  if (!gpu) return [];
  if (another)
    return [{ problem: 'takes GPUs of one type only', remedy: 'Give each type a pool of its own.' }];
  if (series.gpus === 'attached')
    return toAttachedGpus(nameOf(gpu.acceleratorType), gpu.acceleratorCount, machine);
  const [own] = machine.accelerators ?? [];
  if (!own) {
    const remedy = 'Attach them to an N1 type, or choose one that comes with GPUs, such as g2-standard-4.';
    return when(!series.gpus, { problem: 'takes no GPUs', remedy });
  }
  const { guestAcceleratorType: type, guestAcceleratorCount: count } = own;
  return when(nameOf(gpu.acceleratorType) !== type || gpu.acceleratorCount !== count, {
    problem: `comes with ${count} ${type}, and takes no other GPUs`,
    remedy: 'Leave `accelerators` out.',
  });
}

function toAttachedGpus(type: string, count: number, { guestCpus }: MachineType): Objection[] {
  if (isBuiltInGpu(type)) {
    const remedy =
      'Leave `accelerators` out, and choose a machine type that comes with it, such as g2-standard-4 for L4.';
    return [{ problem: `takes no ${type}`, remedy }];
  }
  if (![1, 2, 4, 8].includes(count))
    return [
      { problem: `cannot have ${counted(count, 'GPU')}`, remedy: 'Set their `count` to 1, 2, 4 or 8.' },
    ];
  const mostCpus = ATTACHED_GPUS[type.replace(/-vws$/, '')]?.[count] ?? Infinity;
  return when(guestCpus > mostCpus, {
    problem: `has too many vCPUs for ${count} ${type}`,
    remedy: `Choose a type with at most ${mostCpus} vCPUs, or attach more GPUs.`,
  });
}

function toScheduling(vm: InstanceProperties): Objection[] {
  const { onHostMaintenance, automaticRestart, instanceTerminationAction } = vm.scheduling ?? {};
  const leaveOut = (field: string) => `Leave \`scheduling.${field}\` out of \`properties\`.`;
  return [
    ...when((hasGpus(vm) || isPreemptible(vm)) && onHostMaintenance === 'MIGRATE', {
      problem: `cannot be migrated live ${hasGpus(vm) ? 'with GPUs' : 'if it is preemptible'}`,
      remedy: leaveOut('onHostMaintenance'),
    }),
    ...when(isPreemptible(vm) && automaticRestart, {
      problem: 'cannot restart automatically if it is preemptible',
      remedy: leaveOut('automaticRestart'),
    }),
    ...when(isPreemptible(vm) && !('name' in vm) && instanceTerminationAction === 'DELETE', {
      problem: 'cannot be deleted at preemption if it is in a managed group',
      remedy: leaveOut('instanceTerminationAction'),
    }),
  ];
}
