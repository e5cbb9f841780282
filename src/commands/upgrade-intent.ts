import { isDeepStrictEqual } from 'node:util';
import { observe } from '../cluster/cluster.ts';
import { digestOf } from '../machine/properties.ts';
import { isAllStored, storePending } from '../run/stored-spec.ts';
import type { LockedRun } from '../session/session.ts';
import { hooksOf } from '../state/journal.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import { type PlannedRoll, rolesOf } from './roll.ts';
import { mirrorsOf, type PlanOptions, resumeCommand } from './upgrade-options.ts';

// What an upgrade records of its target, so that anyone can carry it on.

/** The first release recorded no target for the nodes until their turn, only that they were to follow the masters. */
export function versionToFollow(stopped?: UpgradeRecord): string | undefined {
  if (stopped?.state !== 'rolling' || !stopped.withNodes) return undefined;
  return stopped.masters.find(({ version, formerVersion }) => version !== formerVersion)?.version;
}

const firstRecordOf = ({ masters, addons, nodes }: PlannedRoll) =>
  [masters?.upgrade, addons?.update, ...(nodes?.groups.map(({ record }) => record) ?? [])]
    .flatMap((record) => record?.startedAt ?? [])
    .sort()[0];

/** Before the first change, so that a colleague with no cluster file goes on to the same target. */
export async function recordIntent(
  run: LockedRun,
  parts: PlannedRoll,
  options: PlanOptions & { resume?: string },
): Promise<void> {
  const { spec } = run;
  const { nodes, nodesLater } = parts;
  const journal = nodes?.journal ?? (await observe(run).journal());
  const earlier = journal.content.upgrade;
  // Not `parts.version` first: a cluster file may still name the version that is being left.
  const targetVersion = parts.masters?.upgrade.masters[0]?.version ?? nodes?.groups[0]?.target.version;
  const begunFor = earlier ? earlier.version : versionToFollow(parts.masters?.upgrade);
  const version = (parts.version && (targetVersion ?? parts.version)) ?? begunFor;
  const masters = parts.masters?.upgrade.startedAt ?? earlier?.masters;
  const groups = nodesLater ? await observe(run).groups() : [];
  const targets = {
    ...Object.fromEntries(groups.map(({ path }) => [path, ''])),
    ...earlier?.targets,
    ...Object.fromEntries(
      nodes?.groups.map(({ group, target }) => [group.path, digestOf(target.body.properties)]) ?? [],
    ),
  };
  const inherited = spec.file ? undefined : earlier;
  // A run for the masters alone leaves what an earlier one asked for the nodes.
  if (options.only !== 'masters' || !earlier) {
    const hooks = options.only === 'masters' ? [] : (inherited?.hooks ?? hooksOf(spec.upgrade));
    const isCarriedOn =
      inherited &&
      (hooks.length > 0 || isDeepStrictEqual([inherited.version, inherited.targets], [version, targets]));
    const command = isCarriedOn ? inherited.command : resumeCommand(options, spec.file, version);
    const needsFile = hooks.length > 0 || !(await isAllStored(run));
    const commandWithoutFile = needsFile ? undefined : resumeCommand(options);
    const mirrors = mirrorsOf(spec);
    const commands = options.resume ? { command: options.resume } : { command, commandWithoutFile };
    const startedAt = earlier ? earlier.startedAt : firstRecordOf(parts);
    journal.content.upgrade = { ...commands, version, mirrors, masters, startedAt, hooks, targets };
  }
  const { only, pools } = options;
  if (journal.content.upgrade && only !== 'templates') journal.content.upgrade.scope = { only, pools };
  delete journal.content.rollbackFor;
  await journal.save(run.store);
  // What is only carried on, or not planned yet, stays as the run that began it stored it.
  const unplanned = groups.filter(({ path }) => !earlier?.targets[path]).map(({ pool }) => pool.name);
  await storePending(run, {
    masters: Boolean(parts.masters?.templates.length),
    pools: [...rolesOf(parts).pools, ...unplanned],
  });
}
