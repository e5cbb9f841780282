import { failure } from '../core/errors.ts';
import { pathOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import type { Session } from '../session/session.ts';
import { findMasters, type Located, located, versionOf } from '../cluster/masters.ts';
import { type ControlPlane, type Master, observeControlPlane } from './observe.ts';
import { isUnderWay, MasterRecord, type Replacement, type UpgradeRecord } from '../state/masters.ts';
import { readBody } from './surroundings.ts';

/** The masters as they stand, and what earlier runs left. */
export interface Survey extends ControlPlane {
  record: MasterRecord;
  /** An upgrade or rollback that stopped half-way. */
  open?: UpgradeRecord;
}

/** Every master: its VM, or the body that a stopped run saved before deleting it. */
export function placesOf(instances: Instance[], { content: { upgrade, restore } }: MasterRecord): Located[] {
  const saved = [
    ...(restore && isUnderWay(restore) ? restore.masters.map(({ path, body }) => ({ path, vm: body })) : []),
    ...(upgrade && isUnderWay(upgrade)
      ? upgrade.masters.map(({ path, former }) => ({ path, vm: former }))
      : []),
  ];
  const all = [...instances.map(located), ...saved];
  return all.filter(({ path }, index) => all.findIndex((other) => other.path === path) === index);
}

export async function locateMasters(session: Session) {
  // The VMs come first: without credentials or a project, nothing else matters.
  const instances = await findMasters(session);
  const record = await MasterRecord.read(session.store);
  return { instances, record, places: placesOf(instances, record) };
}

export async function surveyMasters(session: Session): Promise<Survey> {
  const { instances, record, places } = await locateMasters(session);
  const { upgrade } = record.content;
  const plane = await observeControlPlane(session, places, instances);
  return { ...plane, record, open: isUnderWay(upgrade) ? upgrade : undefined };
}

/** A master that is to stay as it is, until it is given a target. */
export async function standing(session: Session, { open }: Survey, master: Master): Promise<Replacement> {
  const saved = open?.masters.find(({ path }) => path === master.path);
  if (saved || !master.instance) return structuredClone(saved) ?? noMaster(session);
  const former = await readBody(session, master.instance);
  // The URLs of a cluster fresh from kube-up hold no version.
  const version = versionOf(former) ?? master.api.version;
  const seat = { path: pathOf(master.instance.selfLink), groups: [], members: [] };
  return { ...seat, former, formerVersion: version, target: former, version, failed: false };
}

export function noMaster({ spec }: Session): never {
  const where = `region of ${spec.zone} in project ${spec.project}`;
  throw failure(
    'no-master',
    `There is no VM ${spec.name}-master, made by kuberoll or kube-up, in the ${where}.`,
    'Check `project`, `zone` and `name` in cluster.yaml, or PROJECT, KUBE_GCE_ZONE and KUBE_GCE_INSTANCE_PREFIX.',
  );
}
