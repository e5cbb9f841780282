import { type Addon, addonIn, addonsOf, parseAddons } from '../boot/addons.ts';
import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { timestamp } from '../core/clock.ts';
import type { Finding } from '../core/findings.ts';
import { say } from '../core/report.ts';
import type { UserMetadata } from '../machine/user-metadata.ts';
import { editMetadata } from '../machine/vm.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { Session } from '../session/session.ts';
import type { AddonUpdate, MasterRecord } from '../state/masters.ts';
import { dryRunAddons } from './dry-run.ts';
import { applyObject } from './objects.ts';

// A master applies the add-ons in its metadata when it boots. Where no master has to be replaced, kuberoll
// applies them itself, and then writes them to the masters' metadata, which is the record of what was applied.

export interface AddonPlan {
  /** By metadata key, in the order of their names. A rollback only forgets one that was new, which has no text. */
  addons: Addon[];
  /** Paths. */
  masters: string[];
  findings: Finding[];
  record: MasterRecord;
  /** What the record is to say. */
  update: AddonUpdate;
}

/** `undefined` if the masters have every add-on as it is given. */
export async function planAddons(cluster: Cluster, read: UserMetadata): Promise<AddonPlan | undefined> {
  const vms = (await cluster.masters()).map(({ vm }) => vm);
  const { version } = bootOf(vms[0] ?? {}).record ?? {};
  if (!version) return undefined;
  const given = (await read({ role: 'master' }, version)).filter(({ key }) => addonIn(key));
  const changed = fitMetadata('master', given, cluster.spec.limit).entries.filter(({ key, value }) =>
    vms.some((vm) => addonsOf(vm).get(key) !== value),
  );
  if (changed.length === 0) return undefined;
  // A run that was stopped among the masters has written the first of them already.
  const former = changed.map(({ key }) => [key, addonsOf(vms.at(-1) ?? {}).get(key) ?? ''] as const);
  const startedAt = timestamp(cluster.clock);
  const texts = Object.fromEntries(changed.map(({ key, value }) => [key, value]));
  return planTexts(cluster, texts, { state: 'done', startedAt, former: Object.fromEntries(former) });
}

/** Back to the add-ons as they were. As when one is dropped, the objects that were added since stay. */
export async function planAddonRollback(
  cluster: Cluster,
  update: AddonUpdate,
): Promise<AddonPlan | undefined> {
  if (update.state === 'rolled-back') return undefined;
  return planTexts(cluster, update.former, { ...update, state: 'rolled-back' });
}

async function planTexts(
  cluster: Cluster,
  texts: AddonUpdate['former'],
  update: AddonUpdate,
): Promise<AddonPlan> {
  const { addons, findings } = parseAddons(Object.entries(texts).map(([key, text]) => ({ key, text })));
  return {
    addons,
    masters: (await cluster.masters()).map(({ path }) => path),
    findings: [...findings, ...(await dryRunAddons(cluster, addons))],
    record: await cluster.masterRecord(),
    update,
  };
}

export async function applyAddons(session: Session, { addons, masters, record, update }: AddonPlan) {
  const save = () => {
    record.content.addons = update;
    return record.save(session.store);
  };
  // The way back is recorded first, and the end of a rollback last.
  if (update.state === 'done') await save();
  for (const { name, manifests } of addons) {
    for (const manifest of manifests) await applyObject(session, name, manifest);
    if (manifests.length > 0) say(session, name, 'add-on applied');
  }
  const texts = Object.fromEntries(
    addons.map(({ key, text }) => [key, text || (update.state === 'done' ? '' : null)]),
  );
  for (const path of masters) await editMetadata(session, path, texts);
  await save();
}
