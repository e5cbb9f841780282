import { randomBytes } from 'node:crypto';
import { MINUTE } from '../core/duration.ts';
import { failure, hasCode, unless } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { markOf } from '../gce/ownership.ts';
import { inGlobal, inZone, locate, nameOf, parentOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { prefixLength } from '../net/ranges.ts';
import { TEMPLATE_LABEL, type VmBody } from './body.ts';
import type { Located } from '../cluster/masters.ts';
import type { Seat } from '../state/masters.ts';
import { addressesIn, isInGroup, unreservedAddresses } from '../masters/surroundings.ts';
import type { Session } from '../session/session.ts';
import { bootDiskOf } from './properties.ts';

// Each step looks before it acts, so that it can follow a run that was killed anywhere.

const IN_TRANSIT = ['PROVISIONING', 'STAGING', 'STOPPING', 'PENDING_STOP', 'SUSPENDING'];

/** The VM once it is no longer on its way up or down, where an earlier run may have sent it. */
export function settledVm(session: Session, path: string): Promise<Instance | undefined> {
  return waitFor(session, { what: `${nameOf(path)} to settle`, timeoutMs: 15 * MINUTE }, async () => {
    const instance = await session.compute.find<Instance>(path);
    return instance && IN_TRANSIT.includes(instance.status)
      ? new Pending(`it is ${instance.status}`)
      : instance;
  });
}

export async function reserveAddresses(session: Session, vms: Located[]): Promise<void> {
  for (const reservation of await unreservedAddresses(session, vms)) {
    say(session, reservation.name, `reserving ${reservation.address}`);
    await session.compute.insert(addressesIn(session), { ...reservation, description: markOf(session.spec) });
  }
}

/** Makes sure that deleting the VM takes no disk but its boot disk, by reading that back. */
export async function protectDisks(session: Session, path: string): Promise<void> {
  const { compute } = session;
  const atRisk = (instance?: Instance) =>
    instance?.disks?.filter(({ boot, source, autoDelete }) => !boot && source && autoDelete) ?? [];
  const disks = atRisk(await compute.find<Instance>(path));
  if (disks.length === 0) return;
  for (const { deviceName } of disks) {
    say(session, path, `turning auto-delete off for ${deviceName}`);
    await compute.act(path, 'setDiskAutoDelete', { params: { deviceName, autoDelete: false } });
  }
  if (atRisk(await compute.find<Instance>(path)).length === 0) return;
  throw failure(
    'data-disk',
    `A disk of ${nameOf(path)} would still be deleted with it.`,
    'The VM was kept. Run `gcloud compute instances set-disk-auto-delete --no-auto-delete` for that disk.',
  );
}

export async function deleteVm(session: Session, path: string): Promise<void> {
  say(session, path, 'deleting the VM');
  await session.compute.delete(path);
}

export async function createVm(session: Session, path: string, given: VmBody): Promise<void> {
  const { compute } = session;
  const { project, zone = '' } = locate(path);
  const body = structuredClone(given);
  // A boot disk that was told to outlive its VM still has the name that the new one would take.
  if (await compute.find(inZone(project, zone, 'disks', body.name))) {
    Object.assign(bootDiskOf(body) ?? {}, {
      diskName: `${body.name.slice(0, 56)}-${randomBytes(3).toString('hex')}`,
    });
  }
  const label = body.labels?.[TEMPLATE_LABEL];
  const template = label && inGlobal(project, 'instanceTemplates', label);
  // The body is whole, so a template that someone has deleted does not keep a master down.
  const params = template && (await compute.find(template)) ? { sourceInstanceTemplate: template } : {};
  say(session, path, `creating the VM${label ? ` from ${label}` : ''}`);
  const insert = () => unless(['already-exists'], compute.insert(parentOf(path), body, params));
  await insert().catch((error: unknown) => {
    // A pod range cannot be reserved, so a new node may have been given this one meanwhile.
    const ranges = body.networkInterfaces?.flatMap(({ aliasIpRanges = [] }) => aliasIpRanges) ?? [];
    if (!hasCode(error, 'in-use') || ranges.length === 0) throw error;
    say(session, path, 'asking for another pod range, since its own may have been taken');
    for (const range of ranges) range.ipCidrRange = `/${prefixLength(range.ipCidrRange)}`;
    return insert();
  });
}

export async function joinGroups(session: Session, { path, groups }: Seat): Promise<void> {
  for (const group of groups) {
    if ((await unless(['not-found'], isInGroup(session, group, path))) !== false) continue;
    await session.compute.act(group, 'addInstances', { body: { instances: [{ instance: path }] } });
  }
}

/** So that a balancer stops sending requests before the VM stops answering them. */
export async function leaveGroups(session: Session, { path, groups }: Seat): Promise<void> {
  for (const group of groups) {
    if (!(await unless(['not-found'], isInGroup(session, group, path)))) continue;
    await session.compute.act(group, 'removeInstances', { body: { instances: [{ instance: path }] } });
  }
}
