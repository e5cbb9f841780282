import { randomBytes } from 'node:crypto';
import { when } from '../core/collections.ts';
import { MINUTE } from '../core/duration.ts';
import { failure, hasCode, unless } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { liveMetadata } from '../gce/metadata.ts';
import { inGlobal, inZone, locate, nameOf, parentOf } from '../gce/paths.ts';
import { bootDiskOf, type Instance, type Resource, type VmBody } from '../gce/types.ts';
import { instancesIn } from '../gce/unmanaged.ts';
import { prefixLength } from '../net/ranges.ts';
import type { Session } from '../session/session.ts';
import type { MasterSlot } from '../state/masters.ts';
import { TEMPLATE_LABEL } from './body.ts';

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

/** Sets these keys on a VM that runs, and deletes those that are null. */
export async function editMetadata(
  { compute }: Session,
  path: string,
  changes: Record<string, string | null>,
): Promise<void> {
  const vm = await compute.get<Instance>(path);
  const live = liveMetadata(vm);
  if (Object.entries(changes).every(([key, value]) => (live.get(key) ?? null) === value)) return;
  const items = [...new Map([...live, ...Object.entries(changes)])].flatMap(([key, value]) =>
    when(value !== null, { key, value }),
  );
  await compute.act(path, 'setMetadata', { body: { fingerprint: vm.metadata?.fingerprint, items } });
}

export async function createVm(
  session: Session,
  path: string,
  given: VmBody,
  { namesTemplate = true } = {},
): Promise<void> {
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
  const template = namesTemplate && label && inGlobal(project, 'instanceTemplates', label);
  // The body is whole, so a template that someone has deleted does not keep a master down.
  const params = template && (await compute.find(template)) ? { sourceInstanceTemplate: template } : {};
  say(session, path, `creating the VM${label ? ` from ${label}` : ''}`);
  const insert = () => ensureResource(session, path, body, params);
  await insert().catch((error: unknown) => {
    // A pod range cannot be reserved, so a new node may have been given this one meanwhile.
    const ranges = body.networkInterfaces?.flatMap(({ aliasIpRanges = [] }) => aliasIpRanges) ?? [];
    if (!hasCode(error, 'in-use') || ranges.length === 0) throw error;
    say(session, path, 'asking for another pod range, since its own may have been taken');
    for (const range of ranges) range.ipCidrRange = `/${prefixLength(range.ipCidrRange)}`;
    return insert();
  });
}

/** Succeeds too if an earlier run's request has got there first. */
export async function ensureResource(
  { compute }: Session,
  path: string,
  body: Pick<Resource, 'name' | 'description'>,
  params?: object,
): Promise<void> {
  try {
    await compute.insert(parentOf(path), body, params);
  } catch (error) {
    if (!hasCode(error, 'already-exists')) throw error;
    // Clusters share a network, and two can set out to make it at once.
    if (
      path.includes('/networks/') ||
      ((await compute.get<Resource>(path)).description ?? '') === (body.description ?? '')
    )
      return;
    throw failure('name-taken', `Something else has just made ${path}.`, 'Give the cluster another `name`.');
  }
}

type Backend = Pick<MasterSlot, 'path' | 'groups'>;

export const joinGroups = (session: Session, vm: Backend) => setMembership(session, vm, true);

/** So that a load balancer stops sending requests before the VM stops answering them. */
export const leaveGroups = (session: Session, vm: Backend) => setMembership(session, vm, false);

async function setMembership(
  { compute }: Session,
  { path, groups }: Backend,
  isMember: boolean,
): Promise<void> {
  for (const group of groups) {
    const members = await unless(['not-found'], instancesIn(compute, group));
    if (!members || members.includes(path) === isMember) continue;
    await compute.act(group, isMember ? 'addInstances' : 'removeInstances', {
      body: { instances: [{ instance: path }] },
    });
  }
}
