import { mergePatch } from '../google/api.ts';
import { badRequest, invalid } from '../google/errors.ts';
import { accessConfigChanges } from './access-configs.ts';
import { attach, detach, planAttachment } from './attachments.ts';
import { checkDisk } from './hardware.ts';
import { inZone, launch } from './launch.ts';
import { pathOf } from './links.ts';
import { deleteVm, describeMachine, inTurn, powerOn, resetVm, stopVm } from './power.ts';
import { checkFingerprint, checkMetadata, isSet, notReady, storedMetadata } from './rules.ts';
import type { Collection, Compute, Request, Vm } from './state.ts';
import type { AttachedDisk, Given, Instance, Metadata } from './types.ts';

/** The VM, unless it is on its way up or down. */
function settledVm({ vms }: Compute, { selfLink, status }: Instance): Vm {
  const vm = vms.get(selfLink);
  if (!vm || !['RUNNING', 'TERMINATED'].includes(status)) throw notReady(selfLink);
  return vm;
}

export function checkMayActAs({ compute, guest }: Request, { serviceAccounts }: Partial<Instance>): void {
  const email = serviceAccounts?.[0]?.email;
  if (email) compute.project.demand(guest, 'iam.serviceAccounts.actAs', email);
}

function insert(request: Request<Given<Instance>>) {
  const { compute, scope, query, body } = request;
  const source = query.get('sourceInstanceTemplate');
  const template = source
    ? compute.store.follow('instanceTemplates', source, 'sourceInstanceTemplate')
    : undefined;
  // The body overrides the template as a merge patch does: a list, such as disks or metadata items, whole.
  const given = template ? (mergePatch(inZone(template.properties, scope), body) as Given<Instance>) : body;
  if (!compute.seeding)
    checkMetadata(body.metadata ?? {}, compute.settings.metadataLimit, 'resource.metadata');
  checkMayActAs(request, given);
  return launch(compute, scope, given);
}

function remove(compute: Compute, instance: Instance) {
  if (instance.deletionProtection) {
    throw badRequest(
      `Invalid resource usage: 'Resource cannot be deleted if it's protected against deletion.'`,
    );
  }
  return deleteVm(compute, settledVm(compute, instance));
}

async function serialOutput({ compute, query }: Request, instance: Instance): Promise<object> {
  if (instance.status !== 'RUNNING') throw notReady(instance.selfLink);
  const isConsole = (query.get('port') ?? '1') === '1';
  const all = Buffer.from(
    isConsole ? await compute.machines.serialOutput(settledVm(compute, instance).machine) : '',
  );
  const asked = Number(query.get('start') ?? 0);
  // Only the last megabyte is kept, and a negative start counts from the end.
  const start = Math.min(
    all.length,
    Math.max(asked < 0 ? all.length + asked : asked, all.length - 2 ** 20, 0),
  );
  return {
    kind: 'compute#serialPortOutput',
    selfLink: `${instance.selfLink}/serialPort`,
    contents: all.subarray(start).toString(),
    start: String(start),
    next: String(all.length),
  };
}

/** Whoever can change what a VM runs can use its service account. */
function demandActAs(
  { compute: { project }, guest }: Request<unknown>,
  { serviceAccounts = [] }: Instance,
): void {
  for (const { email = '' } of serviceAccounts)
    project.demand(guest, 'iam.serviceAccounts.actAs', email, project.accounts.get(email)?.policy);
}

function setMetadata(request: Request<Metadata>, instance: Instance): void {
  const { compute, body } = request;
  demandActAs(request, instance);
  const { machine } = settledVm(compute, instance);
  checkFingerprint(body.fingerprint, instance.metadata.fingerprint);
  checkMetadata(body, compute.settings.metadataLimit, 'resource');
  instance.metadata = storedMetadata(body);
  machine.metadata = describeMachine(compute, instance).metadata;
}

function deviceOf({ query }: Request, { disks, selfLink }: Instance): AttachedDisk {
  const name = query.get('deviceName');
  const device = disks.find(({ deviceName }) => deviceName === name);
  if (!device)
    throw invalid('deviceName', name, `No attached disk of that name was found on '${pathOf(selfLink)}'.`);
  return device;
}

function attachDisk(request: Request<AttachedDisk>, instance: Instance): void {
  const { compute, body } = request;
  demandActAs(request, instance);
  const { machine } = settledVm(compute, instance);
  const { selfLink, disks } = instance;
  if (!body.source) throw invalid('resource.source', '', 'Only an existing disk can be attached.');
  const type = compute.store.need('machineTypes', instance.machineType);
  const attachment = planAttachment(compute, selfLink, body, disks.length);
  checkDisk(type, attachment);
  disks.push(attach(compute, selfLink, type, attachment, disks.length));
  machine.disks = describeMachine(compute, instance).disks;
}

function detachDisk(request: Request, instance: Instance): void {
  const { compute } = request;
  const { machine } = settledVm(compute, instance);
  const device = deviceOf(request, instance);
  if (device.boot) throw badRequest('Hot-remove of the root disk is not supported.');
  detach(compute, compute.store.follow('disks', device.source, 'deviceName'), instance.selfLink);
  instance.disks = instance.disks.filter((other) => other !== device);
  machine.disks = describeMachine(compute, instance).disks;
}

function setDeletionProtection({ compute, query }: Request, instance: Instance): void {
  const protect = !query.has('deletionProtection') || isSet(query, 'deletionProtection');
  if (protect && settledVm(compute, instance).machine.group) {
    throw badRequest('Deletion protection is not supported for members of a managed instance group.');
  }
  instance.deletionProtection = protect;
}

function start({ compute }: Request, instance: Instance) {
  const vm = settledVm(compute, instance);
  return inTurn(vm, async () => {
    if (instance.status === 'TERMINATED') await powerOn(compute, vm, compute.timers.now());
  });
}

function reset({ compute }: Request, instance: Instance) {
  if (instance.status !== 'RUNNING') throw notReady(instance.selfLink);
  return resetVm(compute, settledVm(compute, instance));
}

export const instances = {
  insert,
  remove,
  uses: ({ networkInterfaces }) =>
    networkInterfaces.flatMap(({ network, subnetwork }) => [network, subnetwork]),
  reads: { GetSerialPortOutput: serialOutput },
  changes: {
    ...accessConfigChanges,
    AttachDisk: attachDisk,
    DetachDisk: detachDisk,
    Reset: reset,
    SetDeletionProtection: setDeletionProtection,
    SetDiskAutoDelete(request, instance) {
      deviceOf(request, instance).autoDelete = isSet(request.query, 'autoDelete');
    },
    SetMetadata: setMetadata,
    Start: start,
    Stop: ({ compute }, instance) => stopVm(compute, settledVm(compute, instance)),
  },
} satisfies Collection<Instance>;
