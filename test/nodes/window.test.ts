import { nextMove } from '../../src/nodes/window.ts';

const [SURGE, IN_PLACE] = [
  { maxSurge: 1, maxUnavailable: 0 },
  { maxSurge: 0, maxUnavailable: 1 },
];

function lane({ down = [], out = down, kept = [], leaving = [], ...state } = {}) {
  return {
    template: 'new',
    canSurge: true,
    queue: ['a', 'b', 'c'],
    arriving: [],
    spares: 0,
    busy: 0,
    growing: false,
    retiring: 0,
    down: () => down,
    isOut: (vm) => out.includes(vm),
    isKept: (vm) => kept.includes(vm),
    isLeaving: (vm) => leaving.includes(vm),
    ...state,
  };
}

function next(lanes, limits, { proven = ['new'], downElsewhere = 0 } = {}) {
  const move = nextMove(lanes, limits, new Set(proven), downElsewhere);
  return move ? [move.kind, move.vm ?? move.count ?? []].flat().join(' ') : 'wait';
}

test.each([
  ['in place, the first VM is replaced', {}, IN_PLACE, 'replace a'],
  ['a full window starts nothing', { busy: 1 }, IN_PLACE, 'wait'],
  ['a new VM is awaited even then', { busy: 1, arriving: ['n'] }, IN_PLACE, 'admit n'],
  ['a surge comes before any VM is taken out', {}, { maxSurge: 2, maxUnavailable: 1 }, 'surge 2'],
  ['a surge is no larger than what is outdated', {}, { maxSurge: 9, maxUnavailable: 0 }, 'surge 3'],
  ['a group that cannot surge loses no VM that it may not', { canSurge: false }, SURGE, 'wait'],
  ['a group waits until its surge VMs are listed', { growing: true }, IN_PLACE, 'wait'],
  ['a surge VM lets one VM be replaced', { spares: 1 }, SURGE, 'replace a'],
  ['the last VM is deleted in place of the surge VM', { spares: 1, queue: ['c'] }, SURGE, 'retire c'],
  ['unless an operator cordoned it', { spares: 1, queue: ['c'], kept: ['c'] }, SURGE, 'replace c'],
  ['a deletion that was begun is carried on', { spares: 1, out: ['b'], leaving: ['b'] }, SURGE, 'retire b'],
  ['a surge VM that is left over is given back', { spares: 1, queue: [] }, SURGE, 'repay'],
  ['an outdated VM that is down goes first', { down: ['c'] }, IN_PLACE, 'replace c'],
  ['a new VM that is down uses up the allowance', { down: ['n'] }, IN_PLACE, 'wait'],
  ['and so it does the surge VM', { down: ['n'], spares: 1 }, SURGE, 'wait'],
  ['a finished group has no move', { queue: [] }, SURGE, 'wait'],
])('%s', (_, state, limits, move) => expect(next([lane(state)], limits)).toBe(move));

test('a node that is down in a group with nothing to roll counts', () => {
  expect(next([lane()], IN_PLACE, { downElsewhere: 1 })).toBe('wait');
});

test("one group's surge VM does not stand in for another group's node", () => {
  const lanes = [lane({ canSurge: false }), lane({ spares: 1, queue: ['x', 'y'] })];
  expect(next(lanes, SURGE)).toBe('replace x');
});

test('the first canary runs alone, and then each template has one of its own', () => {
  const wide = { maxSurge: 3, maxUnavailable: 0 };
  const [atWork, other] = [lane({ busy: 1, spares: 1 }), lane({ template: 'other' })];
  expect(next([lane()], wide, { proven: [] })).toBe('surge 1');
  expect(next([atWork, other], wide, { proven: [] })).toBe('wait');
  expect(next([other, atWork], wide)).toBe('surge 1');
});

/** Makes every move that may start, then ends the oldest or the newest, until the groups are rolled. */
function roll(sizes, limits, end) {
  const lanes = sizes.map((length) => lane({ queue: Array.from({ length }, (_, at) => `vm-${at}`) }));
  const total = (amountOf) => lanes.reduce((sum, one) => sum + amountOf(one), 0);
  const [proven, running, seen] = [new Set(), [], { boots: 0, surge: 0, unavailable: 0 }];
  for (;;) {
    const move = nextMove(lanes, limits, proven, 0);
    if (move?.kind === 'surge') {
      move.lane.spares += move.count;
      move.lane.arriving.push(...Array(move.count).fill('new'));
      continue;
    }
    const { kind, lane: one } = move ?? running[end]() ?? {};
    if (!one) return { ...seen, left: total(({ queue, spares }) => queue.length + spares) };
    if (move) running.push(move);
    if (move) (kind === 'admit' ? one.arriving : one.queue).shift();
    one.busy += move ? 1 : -1;
    if (kind === 'retire') one.retiring += move ? 1 : -1;
    if (!move && kind === 'retire') one.spares--;
    if (!move && kind !== 'retire') proven.add(one.template);
    if (!move && kind !== 'retire') seen.boots++;
    const [surge, unavailable] = [(it) => it.spares, (it) => Math.max(0, it.busy - it.spares)].map(total);
    seen.surge = Math.max(seen.surge, surge);
    seen.unavailable = Math.max(seen.unavailable, unavailable);
  }
}

test.each([SURGE, IN_PLACE, { maxSurge: 3, maxUnavailable: 0 }, { maxSurge: 2, maxUnavailable: 2 }])(
  'with %j, n nodes take n boots, within the limits and in any order of finishing',
  (limits) => {
    for (const sizes of [[1], [2], [7], [1, 5], [4, 0, 3]]) {
      for (const end of ['shift', 'pop']) {
        const { boots, left, surge, unavailable } = roll(sizes, limits, end);
        expect([boots, left]).toEqual([sizes.reduce((a, b) => a + b), 0]);
        expect(surge).toBeLessThanOrEqual(limits.maxSurge);
        expect(unavailable).toBeLessThanOrEqual(limits.maxUnavailable);
      }
    }
  },
);
