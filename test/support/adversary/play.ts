// Plays one case: the command is run until it exits 0, first against the adversary and at last in peace.
import { jest } from '@jest/globals';
import { seededRandom } from '../../../src/sandbox/random.ts';
import { budget, deployment } from '../../sandbox/kubernetes/support/objects.ts';
import { kubeUpCluster, NEW, nodeCluster, ownCluster, web } from '../harness.ts';
import { killWhen } from '../interruptions.ts';
import { ACTS } from './acts.ts';
import { diceOf, TRIGGERS } from './cases.ts';
import { endStateProblems } from './end-state.ts';
import { Judge } from './judge.ts';
import { Run } from './run.ts';

const TROUBLED_RUNS = 3;
const PEACEFUL_RUNS = 2;
/** Ample for all that the sandbox does, and shorter than any suspension. */
const TIMEOUTS = { bootTimeout: '40s', drainTimeout: '40s' };

const AT_ONCE = { nth: 1, moment: 'before', delayMs: 0, gapMs: 0 };

async function clusterOf({
  seed,
  role,
  madeBy,
  masters,
  nodes,
  limits,
  change,
  regional,
  updateType,
  deletesNodes,
  shrinksBy,
}) {
  const timings = { podStartMs: 200, podStopMs: 200, notReadyMs: seed % 2 ? 500 : 5000 };
  const scenario = {
    seed,
    bootSeconds: role === 'masters' ? [1, 2] : seed % 3 ? 3 : [2, 5],
    kubernetes: { timings, deletesNodes },
  };
  const box = await (madeBy === 'kuberoll'
    ? ownCluster(masters, { nodePools: [{ name: 'minion', count: nodes }] }, scenario)
    : role === 'nodes'
      ? nodeCluster({ nodes, regional, updateType }, scenario)
      : kubeUpCluster({ masters }, scenario));
  box.configure({ upgrade: { ...TIMEOUTS, ...limits } });
  if (change === 'machineType')
    box.configure({ nodePools: [{ name: 'minion', machineType: 'e2-standard-4' }] });
  if (shrinksBy !== undefined)
    box.configure({
      nodePools: [{ name: 'minion', count: nodes - shrinksBy, ...(change && { scopes: ['storage-ro'] }) }],
    });
  if (role === 'nodes') {
    const slowToStop = { annotations: { 'sandbox.kuberoll.dev/stop-after': '3s' } };
    box.cluster.apply([
      ...web(nodes),
      deployment('slow', 2, slowToStop),
      budget('slow', { minAvailable: 1 }),
    ]);
  }
  box.cluster.settle();
  box.cluster.ledger.reset();
  return box;
}

class Game {
  trace = [];
  /** The run under way, if there is one. */
  run = undefined;
  #episodes = [];
  #pending = 0;
  #isPeace = false;

  constructor(box, spec) {
    Object.assign(this, { box, spec, dice: diceOf(spec.seed + 0x5eed), start: box.clock.now() });
    this.judge = new Judge(box, spec, this.note);
    box.before(/./, (call) => this.#beforeRequest(call), Infinity);
    box.after(/./, (call) => this.#afterRequest(call), Infinity);
  }

  note = (text) => {
    const time = ((this.box.clock.now() - this.start) / 1000).toFixed(2).padStart(8);
    this.trace.push(`${time}s ${text.replaceAll('kubernetes-minion-group-', 'node-')}`.trimEnd());
  };

  later = (ms, action) => {
    this.#pending++;
    this.box.clock.after(ms, () => (this.#pending--, action()));
  };

  async play() {
    const { box, spec, dice, judge } = this;
    if (spec.before) await this.#upgradeFirst();
    if (spec.command === 'remove')
      judge.removed = dice.pick(spec.role === 'nodes' ? box.vmNames() : judge.masters);

    this.#episodes = spec.episodes.map((episode) => ({ ...AT_ONCE, ...episode }));
    let outcome;
    for (let count = 0; count < TROUBLED_RUNS && outcome !== 'done'; count++) {
      if (count > 0) await box.clock.sleep(dice.pick([0, 2000, 20_000]));
      outcome = await this.#runOnce(spec.command);
    }
    [this.#isPeace, this.#episodes] = [true, []];
    for (let count = 0; count < PEACEFUL_RUNS && outcome !== 'done'; count++) {
      await box.until(() => this.#pending === 0);
      await box.clock.sleep(30_000);
      outcome = await this.#runOnce(spec.command);
    }
    // Whether to go on over someone else's template is the operator's to say.
    const [problem] =
      outcome === 'done' || judge.swappedAt ? [] : endStateProblems(judge, spec.command, Infinity);
    if (problem)
      judge.report('stuck', `Left in peace, ${spec.command} still ends ${outcome}, and ${problem[1]}.`);
    judge.finish();
  }

  async #upgradeFirst() {
    const { before, role } = this.spec;
    const trigger = this.dice.pick(
      role === 'nodes' ? ['create', 'eviction', 'destroy'] : ['cordon', 'destroy', 'create'],
    );
    if (before === 'killed') this.#episodes = [{ ...AT_ONCE, trigger, acts: ['kill'] }];
    const outcome = await this.#runOnce('upgrade');
    if (outcome !== (before === 'killed' ? 'killed' : 'done'))
      throw new Error(`The first upgrade ended ${outcome}.`);
  }

  /** Answers with `done` for exit code 0, and otherwise with how it ended. */
  async #runOnce(command) {
    const { box, spec, judge, note } = this;
    const run = new Run(command);
    const upgrade = { only: spec.role, version: spec.change === 'version' ? NEW : undefined };
    const options = { upgrade, remove: { vm: judge.removed } }[command];
    const emit = ({ kind, subject, message }) => kind === 'step' && note(`  ${subject}: ${message}`);
    let outcome;
    note(`$ kuberoll ${command} ${judge.removed ?? ''}`);
    await killWhen(box, run.death, async (killable) => {
      const runtime = run.runtime(killable);
      this.run = run;
      const [{ value, reason }] = await Promise.allSettled([box[command](options, { ...runtime, emit })]);
      this.run = undefined;
      outcome = killable.signal.aborted
        ? 'killed'
        : value
          ? (value.status ?? 'done')
          : runtime.signal.aborted
            ? 'interrupted'
            : `[${reason.code}]`;
      const isFailure = outcome.startsWith('[');
      note(`ended ${outcome} ${isFailure ? reason.message.split('\n').slice(0, 3).join(' ') : ''}`);
      // The product's own errors have a remedy, even if it is empty.
      if (isFailure && !('remedy' in reason)) judge.report('crash', reason.stack);
      judge.afterRun(run, outcome);
    });
    return outcome;
  }

  async #beforeRequest(call) {
    const { run } = this;
    if (!run) return;
    this.#trigger('before', call);
    await run.hold(call);
    this.judge.beforeRequest(call);
  }

  async #afterRequest(call) {
    const { run } = this;
    if (!run) return;
    const line = `${call.method} ${call.url.pathname}`;
    if (call.api !== 'storage' && TRIGGERS.write.test(line) && !TRIGGERS.eviction.test(line)) {
      const vms =
        /"instances":\["[^"]*\/([^"/]+)"/.exec(call.body)?.[1] ?? call.url.searchParams.get('size') ?? '';
      this.note(`    ${call.method} ${line.split('/').slice(-2).join('/')} ${vms}`);
    }
    this.judge.afterRequest(call, run);
    this.#trigger('after', call);
    await run.hold(call);
    if (call.socket.destroyed) this.judge.noReplyYet(call);
  }

  #trigger(moment, call) {
    const matches = (trigger) => TRIGGERS[trigger].test(`${call.method} ${call.path}`);
    for (const episode of this.#episodes.filter((each) => each.moment === moment)) {
      if (!episode.since && matches(episode.trigger) && --episode.nth === 0) this.#begin(episode, call);
      if (episode.since && matches(episode.since)) episode.since = undefined;
    }
  }

  #begin({ delayMs, acts, gapMs }, call) {
    const act = (name, at) => {
      const text = this.#isPeace ? undefined : ACTS[name](this, at);
      if (text) this.note(`ADVERSARY ${text}`);
    };
    for (const [index, name] of acts.entries()) {
      if (index === 0 && delayMs === 0) act(name, call);
      else this.later(delayMs + index * gapMs, () => act(name));
    }
  }
}

/** The judge's `violations`, and the `trace` of all that happened. */
export async function play(spec) {
  // The pauses between retries are random, and a seed must play the same each time.
  const jitter = jest.spyOn(Math, 'random').mockImplementation(seededRandom(spec.seed));
  const box = await clusterOf(spec);
  const game = new Game(box, spec);
  await game.play().catch((error) => game.judge.report('harness', error.stack));
  await box.close();
  jitter.mockRestore();
  return { violations: game.judge.violations, trace: game.trace };
}
