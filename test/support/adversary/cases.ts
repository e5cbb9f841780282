// A seed becomes a case: a cluster, a command, and what goes wrong meanwhile. It is plain data.
import { seededRandom } from '../../../src/sandbox/random.ts';

export function diceOf(seed) {
  const random = seededRandom(seed);
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  const pick = (items) => items[between(0, items.length - 1)];
  return {
    between,
    pick,
    chance: (odds) => random() < odds,
    /** A key, as often as its value says. */
    weighted: (weights) => pick(Object.entries(weights).flatMap(([key, weight]) => Array(weight).fill(key))),
  };
}

/** The requests at which an episode can begin. */
export const TRIGGERS = {
  any: /./,
  write: /^(PATCH|DELETE|PUT) |^POST (?!.*(\/wait|\/list|testIam|accessreviews|\/v3\/))/,
  cordon: /^PATCH \S+\/nodes\//,
  eviction: /\/eviction/,
  destroy: /(recreate|delete)Instances|^DELETE \S+\/instances\//,
  create: /\/resize|recreateInstances|^POST \S+\/instances\?/,
  readNode: /^GET \S+\/nodes\//,
  probe: /readyz|^GET \/version|serialPort|maintenance\/status/,
};

const LATEST = { any: 150, write: 25, cordon: 8, eviction: 6, destroy: 3, create: 2, probe: 30 };

const ON_THE_RUN = { fault: 4, suspend: 5, kill: 2, interrupt: 1, breakLock: 1 };
const ON_NODES = {
  silenceWatches: 3,
  uncordon: 3,
  deploy: 2,
  resize: 3,
  swapTemplate: 2,
  preempt: 4,
  flap: 4,
};
const ON_MASTERS = { silenceWatches: 1, uncordon: 1, preempt: 3, flap: 1 };

/** Up to three acts in quick succession, so that the world also moves during a back-off or a suspension. */
function episodeOf(dice, role) {
  const onWorld = role === 'nodes' ? ON_NODES : ON_MASTERS;
  const trigger = dice.weighted({
    any: 2,
    write: 2,
    cordon: 1,
    destroy: 4,
    create: 3,
    ...(role === 'nodes' ? { eviction: 2 } : { probe: 3 }),
  });
  const first = dice.weighted({ ...ON_THE_RUN, ...onWorld });
  const later = Array.from({ length: dice.between(0, 2) }, () =>
    dice.weighted({ ...onWorld, breakLock: 2, suspend: 2 }),
  );
  return {
    trigger,
    nth: dice.between(1, dice.between(1, LATEST[trigger])),
    delayMs: first === 'fault' || dice.chance(0.5) ? 0 : dice.between(1, 3000),
    moment: first === 'fault' ? 'before' : dice.pick(['before', 'after']),
    acts: [first, ...later],
    gapMs: dice.pick([100, 100, 1000]),
  };
}

/** Moments that chance alone would seldom find. With `since`, requests count only after one of that kind. */
function ambushOf(dice, role) {
  const { between, pick } = dice;
  const duringRetry = {
    trigger: 'destroy',
    acts: ['fault', pick(['breakLock', 'uncordon', 'preempt'])],
    gapMs: 100,
  };
  const asleepInProbe = {
    since: 'create',
    trigger: pick(['probe', 'readNode', 'readNode']),
    nth: between(1, 3),
    moment: 'after',
    acts: ['suspend'],
  };
  const duringBoot = {
    trigger: 'create',
    delayMs: between(1, 1500),
    acts: [pick(['suspend', 'silenceWatches']), 'deploy'],
    gapMs: 8000,
  };
  const duringDrain = {
    trigger: 'eviction',
    nth: between(1, 20),
    delayMs: between(1, 3000),
    acts: [pick(['preempt', 'flap', 'uncordon', 'resize'])],
  };
  // The next node's repair then ends just after the request to recreate it.
  const repairBoot = {
    trigger: 'create',
    nth: pick([1, 1, 2]),
    delayMs: between(200, 700),
    acts: ['preempt'],
  };
  return pick(
    role === 'nodes' ? [duringRetry, duringBoot, duringDrain, repairBoot] : [duringRetry, asleepInProbe],
  );
}

function nodesOf(dice, madeBy) {
  const [maxSurge, maxUnavailable] = dice.pick([
    [1, 0],
    [1, 0],
    [0, 1],
    [0, 1],
    [2, 0],
    [1, 1],
    [0, 2],
  ]);
  const isKubeUp = madeBy === 'kube-up';
  return {
    masters: 1,
    nodes: dice.between(3, 4),
    limits: { maxSurge, maxUnavailable },
    // With a new machine type, no version tells the boot that was asked for from any other.
    change: isKubeUp && dice.chance(0.5) ? 'version' : 'machineType',
    regional: isKubeUp && dice.chance(0.4),
    updateType: isKubeUp && dice.chance(0.2) ? 'PROACTIVE' : 'OPPORTUNISTIC',
    deletesNodes: dice.chance(0.3),
  };
}

export function caseOf(seed) {
  const dice = diceOf(seed);
  const command = dice.weighted({ upgrade: 5, rollback: 2, abort: 1, remove: 2 });
  // Masters take several times as long, so they come up less often.
  const role = dice.weighted({ nodes: 3, masters: 1 });
  const madeBy = dice.weighted({ 'kube-up': 3, kuberoll: 1 });
  const masters = command === 'remove' || dice.chance(0.25) ? 3 : 1;
  return {
    seed,
    command,
    role,
    madeBy,
    ...(role === 'nodes' ? nodesOf(dice, madeBy) : { masters, nodes: 1, change: 'version' }),
    /** How the upgrade that comes before a rollback or an abort ends. */
    before: { rollback: dice.pick(['finished', 'killed']), abort: 'killed' }[command],
    episodes: Array.from({ length: dice.between(1, 4) }, () =>
      (dice.chance(0.3) ? ambushOf : episodeOf)(dice, role),
    ),
  };
}

/** `apply` rolls a setting that `upgrade` leaves alone, or shrinks the pool, or both. */
export function applyCaseOf(seed) {
  const dice = diceOf(seed);
  const [change, shrinksBy] = dice.pick([
    ['scopes', 0],
    ['scopes', 1],
    [undefined, 1],
    [undefined, 2],
  ]);
  return {
    seed,
    command: 'apply',
    role: 'nodes',
    madeBy: 'kuberoll',
    ...nodesOf(dice, 'kuberoll'),
    change,
    shrinksBy,
    episodes: Array.from({ length: dice.between(1, 4) }, () =>
      (dice.chance(0.3) ? ambushOf : episodeOf)(dice, 'nodes'),
    ),
  };
}
