import type { Cluster } from '../cluster/cluster.ts';
import { failure } from '../core/errors.ts';
import { readBody, revert } from '../machine/body.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import { assess, type MasterPlan } from './assess.ts';
import { observeControlPlane } from './observe.ts';

export const restoreCommand = ({ backup = 'BACKUP' }: UpgradeRecord) =>
  `kuberoll etcd restore ${backup} --rollback`;

/** Back to the bodies that the last upgrade saved. `undefined` if there is nothing to do. */
export async function planMasterRollback(cluster: Cluster): Promise<MasterPlan | undefined> {
  const plane = await observeControlPlane(cluster);
  const last = plane.record.content.upgrade;
  if (!last || last.state === 'rolled-back') return undefined;
  if (last.rewritten) {
    const remedy = `\`${restoreCommand(last)}\` takes them back with the data of that time, and loses every write since.`;
    throw failure('irreversible', `The masters cannot simply go back: ${last.irreversible}.`, remedy);
  }
  const remaining = last.masters.filter(({ path }) => plane.masters.some((master) => master.path === path));
  const upgrade: UpgradeRecord = { ...last, masters: structuredClone(remaining), state: 'rolling-back' };
  for (const { path, instance } of plane.masters) {
    const entry = upgrade.masters.find((master) => master.path === path);
    if (entry && instance) entry.former = revert(await readBody(cluster, instance), entry);
  }
  return assess(cluster, { kind: 'rollback', plane, upgrade, templates: [], etcd: {}, findings: [] });
}
