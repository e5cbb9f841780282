import { isDeepStrictEqual } from 'node:util';
import { openReleases } from '../boot/releases.ts';
import { type Cluster, observe } from '../cluster/cluster.ts';
import type { Spec } from '../config/spec.ts';
import { memoize, sum } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { listed } from '../core/words.ts';
import { isOverdue, timeIsUp } from '../machine/max-duration.ts';
import type { Impact, VersionStep } from '../preflight/impact.ts';
import type { CheckLater } from '../run/later-parts.ts';
import type { Operation, Planned } from '../run/runner.ts';
import type { LockedRun, Session } from '../session/session.ts';
import { atVersion, type ChainStep, newestRelease, routeOf } from './chain-route.ts';
import type { RollResult } from './roll.ts';

// `--chain`: ordinary upgrades, one after another, under one plan, one question and one lock.

type AnyOperation<Result> = Operation<Planned, unknown, Result>;

interface Links<Result> {
  /** The command itself, which makes the last step. */
  last(): AnyOperation<Result>;
  /** An upgrade that comes before it. `resume` is the command that carries the whole chain on. */
  step(step: ChainStep, resume: string): AnyOperation<RollResult>;
  /** The command's result, if such an upgrade ends the run. */
  stopped(result: RollResult): Result;
  resume(spec: Spec, target: string): string;
  withNodes: boolean;
}

interface Part<Result> {
  operation: AnyOperation<Result>;
  plan: Planned;
}

interface PlannedChain<Result> extends Planned {
  target?: string;
  steps: ChainStep[];
  /** The first of `steps`. */
  first?: Part<RollResult>;
  /** With steps before it, it is only a preview. A chain that is resumed has none. */
  last?: Part<Result>;
  newestOf: (minor: number) => Promise<string>;
}

type Ending<Result> = (session: Session) => Result | Promise<Result>;

export function chained<Result>(
  links: Links<Result>,
): Operation<PlannedChain<Result>, Ending<Result>, Result> {
  const final = links.last();
  return {
    command: final.command,
    resumes: final.resumes,
    resumesOwnOnly: final.resumesOwnOnly,
    variables: final.variables,
    read: async (spec) => (await final.read?.(spec)) ?? [],
    plan: (cluster) => planChain(cluster, links, final),
    show(spec, chain, findings) {
      const { operation, plan } = overview(chain);
      operation.show?.(spec, plan, findings);
    },
    describe(spec, chain, findings) {
      const { operation, plan } = overview(chain);
      return operation.describe?.(spec, plan, findings);
    },
    async refresh(now, chain) {
      const key = chain.first ? 'first' : 'last';
      const { operation, plan } = chain[key] as Part<unknown>;
      const current = operation.refresh ? await operation.refresh(now, plan) : plan;
      return current && { ...chain, [key]: { operation, plan: current } };
    },
    apply: (run, chain, checkLater) => runChain(run, chain, { ...links, last: () => final }, checkLater),
    async finish(session, { first, last }, ending) {
      if (ending) return ending(session);
      if (last) return last.operation.finish(session, last.plan);
      const { operation, plan } = first as Part<RollResult>;
      return links.stopped(await operation.finish(session, plan));
    },
  };
}

/** The plan to show: where the chain ends, with its steps and the time that they all take. */
function overview(chain: PlannedChain<unknown>): Part<unknown> {
  const { first, last, steps, later = [], impact, target: version } = chain;
  const { operation, plan } = (last ?? first) as Part<unknown>;
  const whole = { ...plan.impact, durationMs: sum([impact, ...later], ({ durationMs }) => durationMs) };
  return {
    operation,
    plan: first ? Object.assign({ ...plan, impact: whole }, { version, chain: steps }) : plan,
  };
}

const inWords = ({ only, version }: ChainStep) => `the ${only} to ${version}`;

async function planChain<Result>(
  cluster: Cluster,
  links: Links<Result>,
  final: AnyOperation<Result>,
): Promise<PlannedChain<Result>> {
  const { version: target } = await openReleases(cluster);
  const newestOf = memoize((minor: number) => newestRelease(cluster, minor));
  const { steps = [], isResumed = false } = target
    ? await routeOf(cluster, target, links.withNodes, newestOf)
    : {};
  const [step, ...others] = steps;
  if (!target || !step) {
    const last = await planPart(final, cluster, cluster.spec.version);
    const { impact, changes, question, writes, isWhole } = last.plan;
    return { impact, changes, question, writes, isWhole, steps, last, newestOf };
  }

  const resume = links.resume(cluster.spec, target);
  const first = await planPart(links.step(step, resume), cluster, step.version);
  // Later steps are drafted from the machines as they are today, and a stopped step leaves those half-way.
  const previews: Part<unknown>[] = [];
  for (const other of isResumed ? [] : others)
    previews.push(await planPart(links.step(other, resume), cluster, other.version));
  const last = isResumed ? undefined : await planPart(links.last(), cluster, target);
  const later = inSequence(
    [first, ...previews, ...(last ? [last] : [])].map(({ plan }) => plan.impact),
  ).slice(1);
  const then = last?.plan.question?.slice(0, -1) ?? 'go on';
  const question = `take ${listed(steps.map(inWords), Infinity)}, and then ${then} for ${target}?`;
  return {
    impact: first.plan.impact,
    changes: last?.plan.changes,
    later,
    isWhole: last !== undefined && last.plan.isWhole !== false,
    question,
    resume,
    target,
    steps,
    first,
    last,
    newestOf,
  };
}

async function planPart<Result>(
  operation: AnyOperation<Result>,
  cluster: Cluster,
  version?: string,
): Promise<Part<Result>> {
  return { operation, plan: await operation.plan(atVersion(cluster, version)) };
}

/** Each was planned from today's versions. This starts each where those before it end, so that skew is judged in order. */
function inSequence(impacts: Impact[]): Impact[] {
  const earlier: VersionStep[] = [];
  return impacts.map((impact) => {
    const reached = new Map(earlier.map(({ name, to }) => [name, to]));
    const haveMastersMoved = earlier.some(({ role }) => role === 'master');
    earlier.push(...impact.versions.map((step) => ({ ...step, from: reached.get(step.name) ?? step.from })));
    // Which etcd runs by then is known only then.
    const findings = impact.findings.filter(({ code }) => !haveMastersMoved || code !== 'etcd-version');
    return { ...impact, findings, versions: [...earlier] };
  });
}

async function runChain<Result>(
  locked: LockedRun,
  chain: PlannedChain<Result>,
  links: Links<Result>,
  checkLater: CheckLater,
): Promise<Ending<Result>> {
  const { first, target = '', resume = '', newestOf } = chain;
  const at = (version: string) => atVersion(locked, version);
  const carryOut = async <Outcome>(
    { operation, plan }: Part<Outcome>,
    run: LockedRun,
  ): Promise<Ending<Outcome>> => {
    const applied =
      (plan.writes ?? plan.question !== undefined) ? await operation.apply(run, plan, checkLater) : undefined;
    return (session) => operation.finish(session, plan, applied);
  };
  const check = async <Outcome>(operation: AnyOperation<Outcome>, version: string) => {
    const cluster = observe(at(version));
    const part = await planPart(operation, cluster, version);
    await checkLater(cluster, part.plan.impact, {
      show: (findings) => operation.show?.(cluster.spec, part.plan, findings),
    });
    return part;
  };
  if (!first) return carryOut(chain.last as Part<Result>, locked);

  if (chain.last) first.operation.show?.(locked.spec, first.plan, []);
  const taken: ChainStep[] = [];
  for (
    let [step] = chain.steps;
    step;
    [step] = (await routeOf(observe(locked), target, links.withNodes, newestOf)).steps
  ) {
    if (taken.some((other) => isDeepStrictEqual(other, step)))
      throw failure(
        'not-converging',
        `Taking ${inWords(step)} did not bring the chain further.`,
        'See `kuberoll status`.',
      );
    say(locked, locked.spec.name, `taking ${inWords(step)}, on the way to ${target}`);
    const part = taken.length === 0 ? first : await check(links.step(step, resume), step.version);
    const result = await (await carryOut(part, at(step.version)))(locked);
    if (result.status !== 'done') return () => links.stopped(result);
    if (isOverdue(locked))
      return () => links.stopped({ ...result, status: 'paused', paused: { reason: timeIsUp(locked) } });
    taken.push(step);
  }
  return carryOut(await check(links.last(), target), at(target));
}
