import type { Cluster } from '../cluster/cluster.ts';
import { timestamp } from '../core/clock.ts';
import { unique } from '../core/collections.ts';
import { failure, unless } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import type { Change } from '../infrastructure/change.ts';
import type { Impact } from '../preflight/impact.ts';
import { lastChange, readHistory } from '../state/history.ts';
import { goalsOf, inputsOf, newGroupsOf, stepsOf } from './plan-facts.ts';
import { type PlanFile, type SavedPlan, writePlan } from './plan-file.ts';

// A saved plan is never replayed. The run plans again, as every run does, and must come to the same.

interface Subject {
  command: string;
  cluster: Cluster;
  /** In order. Only a chain has several. */
  impacts: Impact[];
  changes?: Change[];
  writes: boolean;
  options: { metadataFromFile?: string[] };
}

export async function savePlan(
  subject: Subject,
  file: PlanFile & { saved?: undefined },
  review: unknown,
): Promise<void> {
  const { command, cluster, impacts, options } = subject;
  const { spec, cwd, clock } = cluster;
  if (impacts.some(({ findings }) => findings.some(({ code }) => code === 'nodes-later')))
    throw failure(
      'unfinished',
      'The plan was not saved: its nodes cannot be planned until the masters are healthy.',
      'Finish the upgrade of the masters first.',
    );
  // A chain drafts each template from the one before it, and more masters need addresses that are not reserved yet.
  const byVersionOnly =
    impacts.length > 1 || impacts.some(({ infrastructure }) => infrastructure?.isGrowing) || undefined;
  const plan = {
    command,
    cluster: spec.name,
    project: spec.project,
    createdAt: timestamp(clock),
    options: file.options,
    inputs: await inputsOf(spec, options, cwd),
    steps: allSteps(subject),
    goals: unique(impacts.flatMap((impact) => goalsOf(impact, { byVersionOnly }))),
    byVersionOnly,
    newGroups: unique(impacts.flatMap(newGroupsOf)),
    review,
  };
  await writePlan(file.name, plan, cluster);
}

const allSteps = ({ impacts, changes = [] }: Subject) =>
  unique([
    ...changes.map(
      ({ action, kind, name, detail }) => `${action} ${kind} ${name}${detail ? ` (${detail})` : ''}`,
    ),
    ...impacts.flatMap(stepsOf),
  ]);

const stale = (name: string, cause: string) =>
  failure('plan-stale', `${name} no longer holds: ${cause}.`, 'Make a new plan, and have it reviewed.');

/** Fails unless the plan of this run is the saved one, or what a stopped run has left of it. */
export async function expectSavedPlan(subject: Subject, name: string, saved: SavedPlan): Promise<void> {
  const { cluster, impacts, writes, options } = subject;
  const { spec, store, clock, cwd } = cluster;
  if (saved.cluster !== spec.name || saved.project !== spec.project)
    throw stale(
      name,
      `it is for cluster ${saved.cluster} in project ${saved.project}, not ${spec.name} in ${spec.project}`,
    );
  const inputs = await inputsOf(spec, options, cwd);
  const edited = Object.keys({ ...saved.inputs, ...inputs }).filter(
    (key) => inputs[key] !== saved.inputs[key],
  );
  if (edited.length > 0) throw stale(name, `${listed(edited)} are not those that it was made with`);

  const last = lastChange((await unless(['bad-state'], readHistory(store, clock.now()))) ?? []);
  if (last?.plan === saved.id) {
    if (last.outcome === 'done' && writes) throw stale(name, `it was carried out at ${last.endedAt}`);
    for (const impact of impacts) expectWithinPlan({ name, saved }, impact);
    return;
  }
  const steps = allSteps(subject);
  const [added, dropped] = [without(steps, saved.steps), without(saved.steps, steps)];
  if (added.length > 0) throw stale(name, `this run would also ${listed(added, 3)}`);
  if (dropped.length > 0) throw stale(name, `this run would not ${listed(dropped, 3)}`);
}

/** For what is left of a saved plan, and for a part that is planned only in mid-run. */
export function expectWithinPlan(file: { name: string; saved: SavedPlan }, impact: Impact): void {
  const goals = goalsOf(impact, file.saved);
  const added = without(goals, file.saved.goals);
  if (added.length > 0) throw stale(file.name, `this run would also ${listed(added, 3)}`);
}

function without(all: string[], some: string[]): string[] {
  const known = new Set(some);
  return unique(all).filter((item) => !known.has(item));
}
