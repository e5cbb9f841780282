import { nextMove } from '../../src/nodes/window.ts';

const [SURGE, IN_PLACE] = [
  { maxSurge: 1, maxUnavailable: 0 },
  { maxSurge: 0, maxUnavailable: 1 },
];

function group({ down = [], out = down, kept = [], leaving = [], ...state } = {}) {
  return {
    template: 'new',
    canSurge: true,
    queue: ['a', 'b', 'c'],
    arriving: [],
    surgeVms: 0,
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

function next(groups, limits, { proven = ['new'], downElsewhere = 0 } = {}) {
  const move = nextMove(groups, limits, new Set(proven), downElsewhere);
  return move ? [move.kind, move.vm ?? move.count ?? []].flat().join(' ') : 'wait';
}

test.each([
  ['in place, the first VM is replaced', {}, IN_PLACE, 'replace a'],
  ['a full window starts nothing', { busy: 1 }, IN_PLACE, 'wait'],
  ['a new VM is awaited even then', { busy: 1, arriving: ['n'] }, IN_PLACE, 'join n'],
  ['a surge comes before any VM is taken out', {}, { maxSurge: 2, maxUnavailable: 1 }, 'surge 2'],
  ['a surge is no larger than what is outdated', {}, { maxSurge: 9, maxUnavailable: 0 }, 'surge 3'],
  ['a group that cannot surge loses no VM that it may not', { canSurge: false }, SURGE, 'wait'],
  ['a group waits until its surge VMs are listed', { growing: true }, IN_PLACE, 'wait'],
  ['a surge VM lets one VM be replaced', { surgeVms: 1 }, SURGE, 'replace a'],
  ['the last VM is deleted in place of the surge VM', { surgeVms: 1, queue: ['c'] }, SURGE, 'retire c'],
  ['unless an operator cordoned it', { surgeVms: 1, queue: ['c'], kept: ['c'] }, SURGE, 'replace c'],
  ['a deletion that was begun is carried on', { surgeVms: 1, out: ['b'], leaving: ['b'] }, SURGE, 'retire b'],
  ['a surge VM that is left over is given back', { surgeVms: 1, queue: [] }, SURGE, 'removeSurge'],
  ['an outdated VM that is down goes first', { down: ['c'] }, IN_PLACE, 'replace c'],
  ['a new VM that is down uses up the allowance', { down: ['n'] }, IN_PLACE, 'wait'],
  ['and so it does the surge VM', { down: ['n'], surgeVms: 1 }, SURGE, 'wait'],
  ['a finished group has no move', { queue: [] }, SURGE, 'wait'],
])('%s', (_, state, limits, move) => expect(next([group(state)], limits)).toBe(move));

test('a node that is down in a group with nothing to roll counts', () => {
  expect(next([group()], IN_PLACE, { downElsewhere: 1 })).toBe('wait');
});

test("one group's surge VM does not stand in for another group's node", () => {
  const groups = [group({ canSurge: false }), group({ surgeVms: 1, queue: ['x', 'y'] })];
  expect(next(groups, SURGE)).toBe('replace x');
});

test('the first canary runs alone, and then each template has one of its own', () => {
  const wide = { maxSurge: 3, maxUnavailable: 0 };
  const [atWork, other] = [group({ busy: 1, surgeVms: 1 }), group({ template: 'other' })];
  expect(next([group()], wide, { proven: [] })).toBe('surge 1');
  expect(next([atWork, other], wide, { proven: [] })).toBe('wait');
  expect(next([other, atWork], wide)).toBe('surge 1');
});

/** Makes every move that may start, then ends the oldest or the newest, until the groups are rolled. */
function roll(sizes, limits, end) {
  const groups = sizes.map((length) => group({ queue: Array.from({ length }, (_, at) => `vm-${at}`) }));
  const total = (amountOf) => groups.reduce((sum, one) => sum + amountOf(one), 0);
  const [proven, running, seen] = [new Set(), [], { boots: 0, surge: 0, unavailable: 0 }];
  for (;;) {
    const move = nextMove(groups, limits, proven, 0);
    if (move?.kind === 'surge') {
      move.group.surgeVms += move.count;
      move.group.arriving.push(...Array(move.count).fill('new'));
      continue;
    }
    const { kind, group: one } = move ?? running[end]() ?? {};
    if (!one) return { ...seen, left: total(({ queue, surgeVms }) => queue.length + surgeVms) };
    if (move) running.push(move);
    if (move) (kind === 'join' ? one.arriving : one.queue).shift();
    one.busy += move ? 1 : -1;
    if (kind === 'retire') one.retiring += move ? 1 : -1;
    if (!move && kind === 'retire') one.surgeVms--;
    if (!move && kind !== 'retire') proven.add(one.template);
    if (!move && kind !== 'retire') seen.boots++;
    const [surge, unavailable] = [(it) => it.surgeVms, (it) => Math.max(0, it.busy - it.surgeVms)].map(total);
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
