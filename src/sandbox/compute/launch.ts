import { ApiError, invalid } from '../google/errors.ts';
import { attach, type Attachment, planAttachment } from './attachments.ts';
import { checkDiskConstraints, checkVmConstraints } from './constraints.ts';
import { provisionDisk } from './disks.ts';
import { checkHardware, gpusOf, shieldingOf, withBundledSsds } from './hardware.ts';
import { connectInterface } from './interfaces.ts';
import { nameOf, pathOf, scopeOf } from './links.ts';
import { describeMachine, inTurn, powerOn } from './power.ts';
import { checkQuota, usageOfDisk, usageOfVm } from './quotas.ts';
import { checkProperties, storedMetadata, storedScheduling } from './rules.ts';
import { seriesOf } from './series.ts';
import type { Compute, Vm } from './state.ts';
import { alreadyExists, newFingerprint } from './store.ts';
import type { Given, Instance, MachineType, Properties } from './types.ts';

interface Origin {
  group?: string;
  requestedAt?: number;
}

interface Plan {
  link: string;
  given: Given<Instance>;
  type: MachineType;
  attachments: Attachment[];
}

/** A template names its machine type and disks; an instance needs their URLs in its own zone. */
export function inZone(properties: Properties, zone: string): Properties {
  const disks = properties.disks?.map(({ source, initializeParams: params, ...disk }) => ({
    ...disk,
    source: source && `${zone}/disks/${nameOf(source)}`,
    initializeParams: params && {
      ...params,
      diskType: params.diskType && `${zone}/diskTypes/${params.diskType}`,
    },
  }));
  const guestAccelerators = properties.guestAccelerators?.map((gpu) => ({
    ...gpu,
    acceleratorType: `${zone}/acceleratorTypes/${gpu.acceleratorType}`,
  }));
  return {
    ...properties,
    disks,
    guestAccelerators,
    machineType: `${zone}/machineTypes/${properties.machineType}`,
  };
}

/** Makes a VM. A bad request throws; a want of capacity, quota or addresses rejects. */
export function launch(
  compute: Compute,
  zone: string,
  given: Given<Instance>,
  origin: Origin = {},
): Promise<Vm> {
  const plan = planInstance(compute, zone, given);
  try {
    checkCapacity(compute, plan);
  } catch (error) {
    return Promise.reject(error as Error);
  }
  const instance = addInstance(compute, plan);
  const { group, requestedAt = compute.timers.now() } = origin;
  const machine = {
    ...describeMachine(compute, instance),
    id: instance.id,
    group,
    requestedAt,
    seeded: false,
  };
  const vm = { instance, machine, work: Promise.resolve() };
  compute.vms.set(instance.selfLink, vm);
  return inTurn(vm, async () => {
    for (const { source } of instance.disks) {
      const disk = compute.store.get('disks', source);
      if (disk?.status === 'CREATING') await provisionDisk(compute, disk);
    }
    await powerOn(compute, vm, requestedAt);
  }).then(() => vm);
}

function planInstance(compute: Compute, zone: string, given: Given<Instance>): Plan {
  const link = `${zone}/instances/${given.name}`;
  if (compute.vms.has(link)) throw alreadyExists(link);
  checkProperties(given, 'resource');
  const typeLink = compute.store.link('machineTypes', given.machineType, 'resource.machineType');
  const type = compute.store.get('machineTypes', typeLink);
  if (!type || scopeOf(typeLink) !== zone) {
    const why = `Machine type with name '${nameOf(typeLink)}' does not exist in zone '${nameOf(zone)}'.`;
    throw invalid('resource.machineType', given.machineType, why);
  }
  const attachments = withBundledSsds(type, given.disks).map((disk, index) =>
    planAttachment(compute, link, disk, index),
  );
  const gpus = gpusOf(compute.store, zone, type, given);
  checkHardware(type, { ...given, guestAccelerators: gpus }, attachments);
  return { link, given: { ...given, guestAccelerators: gpus }, type, attachments };
}

function checkCapacity(compute: Compute, { link, given, type, attachments }: Plan): void {
  const zone = scopeOf(link);
  const email = given.serviceAccounts?.[0]?.email ?? 'default';
  if (email !== 'default' && !compute.project.hasAccount(email)) {
    const message = `The resource '${email}' of type 'serviceAccount' was not found.`;
    throw new ApiError(404, 'externalResourceNotFound', message);
  }
  checkVmConstraints(compute, link, given);
  for (const { planned } of attachments) if (planned) checkDiskConstraints(compute, planned);
  const disks = attachments.flatMap(({ planned }) => (planned ? [usageOfDisk(planned)] : []));
  checkQuota(compute, zone, usageOfVm(type, given), ...disks);
  if (!compute.seeding && compute.settings.stockouts.has(nameOf(zone))) {
    const message = `The zone '${pathOf(zone)}' does not have enough resources available to fulfill the request.  Try a different zone, or try again later.`;
    throw new ApiError(503, 'zoneResourcePoolExhausted', message);
  }
}

function addInstance(compute: Compute, { link, given, type, attachments }: Plan): Instance {
  const { params, ...settings } = given as Given<Instance> & { params?: object };
  const networkInterfaces = connectAll(compute, link, given).map((nic) => ({
    ...(seriesOf(type).isNvme && { nicType: 'GVNIC' }),
    ...nic,
  }));
  return compute.store.add('instances', scopeOf(link), {
    canIpForward: false,
    deletionProtection: false,
    cpuPlatform: given.minCpuPlatform ?? seriesOf(type).platform,
    startRestricted: false,
    satisfiesPzi: false,
    ...settings,
    status: 'PROVISIONING',
    machineType: type.selfLink,
    networkInterfaces,
    disks: attachments.map((attachment, index) => attach(compute, link, type, attachment, index)),
    metadata: storedMetadata(given.metadata),
    tags: { items: given.tags?.items, fingerprint: newFingerprint() },
    serviceAccounts: given.serviceAccounts?.map(({ email = 'default', scopes }) => ({
      email: email === 'default' ? compute.project.defaultAccount : email,
      scopes,
    })),
    scheduling: storedScheduling(given),
    ...shieldingOf(given, attachments),
    fingerprint: newFingerprint(),
    labelFingerprint: newFingerprint(),
  });
}

function connectAll(compute: Compute, link: string, { networkInterfaces = [] }: Properties) {
  try {
    return networkInterfaces.map((nic, index) => connectInterface(compute, link, nic, index));
  } catch (error) {
    compute.leases.release(link);
    throw error;
  }
}
