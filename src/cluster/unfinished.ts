import { failure, unless } from '../core/errors.ts';
import { nameOf } from '../gce/paths.ts';
import { isUnfinished } from '../state/progress.ts';
import type { Cluster } from './cluster.ts';

/** A run that stopped half-way, or is still at work. */
export interface UnfinishedRun {
  kind: 'masters-upgrade' | 'masters-rollback' | 'nodes' | 'removal' | 'restore' | 'deletion';
  what: string;
  /** The command that carries it on. */
  command: string;
  /** The commands that undo it or stop it, where any do. */
  instead?: string[];
}

const [ROLLBACK, ABORT] = ['kuberoll rollback', 'kuberoll abort'];

export function waysOn({ command, instead = [] }: UnfinishedRun): string {
  const others = instead.map((other) => `\`${other}\``).join(' or ');
  return `Finish it with \`${command}\`${others && `, or run ${others}`}.`;
}

export const unfinishedError = (run: UnfinishedRun) =>
  failure('unfinished', `${run.what} is unfinished.`, waysOn(run));

/** For a cluster file that still describes what a stopped upgrade is leaving. */
export const wouldUndo = (what: string) =>
  failure(
    'unfinished',
    `This would undo the stopped upgrade of ${what}.`,
    `To carry on, run it with the cluster file that it was begun with, or with none. To go back, run \`${ROLLBACK}\`. To stay as you are, run \`${ABORT}\`.`,
  );

/** The command with which this user can carry a stopped upgrade on. */
export async function upgradeCommand({ spec, journal }: Cluster): Promise<string | undefined> {
  const { command, commandWithoutFile = command } = (await journal()).content.upgrade ?? {};
  return spec.file ? command : commandWithoutFile;
}

/** Whether the upgrade on record stopped before its first change, and so has left only its target. */
export async function hasChangedNothing(cluster: Cluster): Promise<boolean> {
  const { upgrade, addons } = (await cluster.masterRecord()).content;
  const { upgrade: { startedAt } = {}, groups } = (await cluster.journal()).content;
  return (
    startedAt !== undefined &&
    [upgrade, addons, ...Object.values(groups)].every(
      (record) => !record || (!isUnfinished(record) && record.startedAt < startedAt),
    )
  );
}

/** Those that concern the whole cluster, the most pressing first. */
export async function unfinishedRuns(cluster: Cluster): Promise<UnfinishedRun[]> {
  const { upgrade, removal, restore } = (await cluster.masterRecord()).content;
  // A file that cannot be read must not stand in the way of a recovery which does not need it.
  const stored = await unless(['bad-state'], cluster.stored());
  const runs: UnfinishedRun[] = [];
  if (restore && isUnfinished(restore)) {
    const command = `kuberoll etcd restore ${restore.backup}${restore.rollback ? ' --rollback' : ''}`;
    runs.push({ kind: 'restore', what: `The restore of ${restore.backup}`, command });
  }
  if (removal && isUnfinished(removal)) {
    const name = nameOf(removal.path);
    runs.push({
      kind: 'removal',
      what: `The removal of ${name}`,
      command: `kuberoll remove ${name}`,
      instead: [ABORT],
    });
  }
  if (upgrade?.state === 'rolling') {
    const command = (await unless(['bad-state'], upgradeCommand(cluster))) ?? 'kuberoll upgrade -M';
    runs.push({
      kind: 'masters-upgrade',
      what: 'An upgrade of the masters',
      command,
      instead: [ROLLBACK, ABORT],
    });
  }
  if (upgrade?.state === 'rolling-back') {
    runs.push({
      kind: 'masters-rollback',
      what: 'A rollback of the masters',
      command: ROLLBACK,
      instead: [ABORT],
    });
  }
  if (stored?.content?.phase === 'deleting') {
    runs.push({
      kind: 'deletion',
      what: `The deletion of cluster ${cluster.spec.name}`,
      command: 'kuberoll down',
    });
  }
  return runs;
}

/** The roll of one of these groups, which are paths, if the journal has it as unfinished. */
export async function unfinishedRoll(cluster: Cluster, groups: string[]): Promise<UnfinishedRun | undefined> {
  if (groups.length === 0) return undefined;
  const { groups: records } = (await cluster.journal()).content;
  const path = groups.find((group) => isUnfinished(records[group]));
  if (!path) return undefined;
  const what = `A roll of ${nameOf(path)}`;
  return records[path]?.state === 'rolling'
    ? {
        kind: 'nodes',
        what,
        command: (await upgradeCommand(cluster)) ?? 'kuberoll upgrade -N',
        instead: [ROLLBACK, ABORT],
      }
    : { kind: 'nodes', what, command: ROLLBACK, instead: [ABORT] };
}
