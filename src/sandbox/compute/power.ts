import type { Machine } from '../machines.ts';
import { detach } from './attachments.ts';
import { announceBalancers } from './balancing.ts';
import { deleteDisk, volumeOf } from './disks.ts';
import { placementOf } from './interfaces.ts';
import { nameOf, regionOf } from './links.ts';
import type { Compute, Vm } from './state.ts';
import type { Instance } from './types.ts';

/** What the backend is told of an instance. */
export function describeMachine({ store, project }: Compute, instance: Instance) {
  const type = store.need('machineTypes', instance.machineType);
  const [nic = {}] = instance.networkInterfaces;
  const { email, scopes = [] } = instance.serviceAccounts?.[0] ?? {};
  return {
    name: instance.name,
    project: project.id,
    zone: nameOf(instance.zone),
    machineType: type.name,
    cpus: type.guestCpus,
    memoryMb: type.memoryMb,
    architecture: type.architecture === 'ARM64' ? 'arm64' : 'amd64',
    internalIp: nic.networkIP ?? '',
    externalIp: nic.accessConfigs?.[0]?.natIP,
    subnetRange: placementOf(store, regionOf(instance.zone), nic, 'instance').space.cidr,
    aliasRanges: nic.aliasIpRanges?.flatMap(({ ipCidrRange }) => ipCidrRange ?? []) ?? [],
    disks: instance.disks.flatMap(({ source, deviceName = '', boot = false }) =>
      source ? { ...volumeOf(store.need('disks', source)), deviceName, boot } : [],
    ),
    metadata: Object.fromEntries(
      instance.metadata.items?.map(({ key = '', value = '' }) => [key, value]) ?? [],
    ),
    serviceAccount: email ? { email, scopes, token: project.issueToken({ email, scopes }) } : undefined,
    instance,
  } satisfies Partial<Machine>;
}

/** Runs `work` once all that was asked of the VM before is over. */
export function inTurn(vm: Vm, work: () => Promise<void>): Promise<void> {
  const done = vm.work.then(work);
  vm.work = done.catch(() => {});
  return done;
}

export async function powerOn(
  compute: Compute,
  { instance, machine }: Vm,
  requestedAt: number,
): Promise<void> {
  Object.assign(machine, { requestedAt, seeded: compute.seeding });
  await compute.machines.powerOn(machine);
  Object.assign(instance, { status: 'RUNNING', lastStartTimestamp: compute.store.timestamp() });
  if (!machine.seeded) compute.onBoot(machine);
  await announceBalancers(compute);
}

async function powerOff(compute: Compute, { instance, machine }: Vm): Promise<void> {
  if (instance.status === 'TERMINATED' || instance.status === 'SUSPENDED') return;
  instance.status = 'STOPPING';
  await compute.machines.powerOff(machine);
  await announceBalancers(compute);
}

export function stopVm(compute: Compute, vm: Vm, status = 'TERMINATED'): Promise<void> {
  return inTurn(vm, async () => {
    await powerOff(compute, vm);
    Object.assign(vm.instance, { status, lastStopTimestamp: compute.store.timestamp() });
    vm.onLost?.();
  });
}

export function resetVm(compute: Compute, vm: Vm): Promise<void> {
  const requestedAt = compute.timers.now();
  return inTurn(vm, async () => {
    if (vm.instance.status !== 'RUNNING') return;
    await compute.machines.powerOff(vm.machine);
    await powerOn(compute, vm, requestedAt);
  });
}

/** Disks whose device names are in `kept` stay, whatever their `autoDelete`. */
export function deleteVm(compute: Compute, vm: Vm, kept: string[] = []): Promise<void> {
  const { store, vms, leases, machines, timers, settings } = compute;
  const { selfLink } = vm.instance;
  return inTurn(vm, async () => {
    if (vms.get(selfLink) !== vm) return;
    await powerOff(compute, vm);
    await timers.sleep(settings.lagMs);
    await machines.destroy(vm.machine);
    for (const { source, autoDelete, deviceName = '' } of vm.instance.disks) {
      const disk = store.get('disks', source);
      if (disk) detach(compute, disk, selfLink);
      if (disk && autoDelete && !disk.users && !kept.includes(deviceName)) await deleteDisk(compute, disk);
    }
    // It leaves its unmanaged group for good: a new VM of the same name must be added again.
    for (const members of compute.memberships.values()) members.delete(selfLink);
    leases.release(selfLink);
    store.remove('instances', selfLink);
    vms.delete(selfLink);
    vm.onLost?.();
  });
}
