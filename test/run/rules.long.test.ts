// A rule that one command has, every command has. Each bad input is given to every command.
import { budget, deployment } from '../sandbox/kubernetes/support/objects.ts';
import { foreignKubeconfig, NEW, operator, ownCluster } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION, MASTER } from '../support/views.ts';

const RUNNING = 'v1.34.1';
const POOL = { name: 'minion', count: 2 };

/** Each has work to do. `machine` holds settings for the VMs that it is to make, if it takes any. */
const COMMANDS = {
  up: (as, machine) => as({ nodePools: [POOL, { name: 'more', count: 1, ...machine }] }).up,
  'upgrade -M': (as, machine) =>
    given(as({ masters: { count: 3, ...machine } }).upgrade, { only: 'masters', version: NEW }),
  'upgrade -N': (as, machine) =>
    given(as({ nodePools: [{ ...POOL, diskSizeGb: 50, ...machine }] }).upgrade, { only: 'nodes' }),
  'apply a new pool': (as, machine) =>
    as({ nodePools: [POOL, { name: 'more', count: 1, ...machine }] }).apply,
  'apply a setting': (as, machine) => as({ nodePools: [{ ...POOL, diskSizeGb: 50, ...machine }] }).apply,
  'apply a shrink': (as) => given(as({ nodePools: [{ ...POOL, count: 0 }] }).apply, { waive: ['capacity'] }),
  rollback: (as) => as().rollback,
  abort: (as) => as().abort,
  'remove NODE': (as, _, box) => given(as().remove, { vm: box.vmNames().at(-1) }),
  'remove MASTER': (as) => given(as().remove, { vm: `${MASTER}-002` }),
  'etcd restore': (as) => given(as().etcdRestore, { backup: 'latest' }),
  'etcd snapshot': (as) => as().etcdSnapshot,
  down: (as) => as().down,
};
const ALL = Object.keys(COMMANDS);
const CREATIONS = ['up', 'apply a new pool'];
const UPGRADES = ['upgrade -M', 'upgrade -N', 'apply a setting'];
const REMOVALS = ['remove NODE', 'remove MASTER', 'apply a shrink'];
const APPLIES = ALL.filter((name) => name.startsWith('apply'));

const given = (command, fixed) => (options, runtime) => command({ ...fixed, ...options }, runtime);

/** The codes that a command is refused with, before any write. None if it gets as far as its question. */
async function refusalOf(box, name, { machine, options, env } = {}) {
  const as = (config) =>
    operator(box, { version: undefined, masters: { count: 3 }, nodePools: [POOL], ...config }, { env });
  const before = box.writes().length;
  const command = COMMANDS[name](as, machine, box);
  const error = await command(options, { confirm: async () => false }).then(
    () => undefined,
    (failure) => failure,
  );
  // A snapshot asks nothing, and neither does a command with nothing to do.
  if (!error) return [];
  expect(box.writes().slice(before)).toEqual([]);
  const errors = error.findings?.filter(({ severity }) => severity === 'error') ?? [error];
  return [...new Set(errors.map(({ code }) => code ?? error))].filter((code) => code !== 'declined');
}

/** Those in `refusedBy` refuse with this code alone, and every other command goes on. */
async function expectRule(
  box,
  { code, refusedBy, spoil, ...input },
  commands = input.machine ? refusedBy : ALL,
) {
  const undo = await spoil?.(box);
  const outcomes = {};
  for (const name of commands) outcomes[name] = await refusalOf(box, name, input);
  undo?.();
  expect(outcomes).toEqual(
    Object.fromEntries(commands.map((name) => [name, refusedBy.includes(name) ? [code] : []])),
  );
}

function noQuota(box) {
  const setAll = (limit) => ['CPUS', 'SNAPSHOTS'].forEach((metric) => box.setQuota(metric, limit));
  setAll(0);
  return () => setAll(1000);
}

function denied(...permissions) {
  return (box) => {
    const undos = permissions.map((permission) => box.deny(permission));
    return () => undos.forEach((undo) => undo());
  };
}

/** No eviction of `pinned`, which runs on the last node and on a master, can ever be allowed. */
function hopelessPdb(box) {
  box.cluster.apply([budget('pinned', { maxUnavailable: 0 })]);
  box.cluster.settle();
  return () => box.cluster.remove('poddisruptionbudgets', 'pinned', 'default');
}

function pinPods(box) {
  const on = (name, nodeName) => {
    const workload = deployment('pinned', 1, { spec: { nodeName } });
    Object.assign(workload.spec.template.metadata.labels, { on: name });
    Object.assign(workload.spec.selector.matchLabels, { on: name });
    return { ...workload, metadata: { name } };
  };
  box.cluster.apply([on('node', box.vmNames().at(-1)), on('master', `${MASTER}-002`)]);
  box.cluster.settle();
}

function obsoleteImages(box) {
  const images = box.list('images');
  for (const image of images) image.deprecated = { state: 'OBSOLETE' };
  return () => images.forEach((image) => delete image.deprecated);
}

const RULES = {
  'no quota': {
    code: 'quota',
    spoil: noQuota,
    // A restore goes on without the backup of what it replaces.
    refusedBy: [...CREATIONS, ...UPGRADES, 'rollback', 'remove MASTER'],
  },
  'a machine type that the zone lacks': {
    code: 'machine-type',
    machine: { machineType: 'e9-huge-1' },
    refusedBy: [...CREATIONS, ...UPGRADES],
  },
  'an image that does not exist': {
    code: 'image',
    machine: { image: 'ubuntu-os-cloud/no-such-image' },
    refusedBy: [...CREATIONS, ...UPGRADES],
  },
  'a running image that has become obsolete': {
    code: 'image',
    spoil: obsoleteImages,
    refusedBy: [...CREATIONS, ...UPGRADES, 'rollback', 'etcd restore'],
  },
  'no permission to create a VM': {
    code: 'permissions',
    spoil: denied('compute.instances.create'),
    refusedBy: [...CREATIONS, ...UPGRADES, 'rollback', 'etcd restore'],
  },
  'no permission to delete a VM, or to change a group': {
    code: 'permissions',
    spoil: denied('compute.instances.delete', 'compute.instanceGroupManagers.update'),
    refusedBy: [...UPGRADES, 'rollback', ...REMOVALS, 'etcd restore', 'down'],
  },
  'a missing artifact': {
    code: 'artifacts',
    spoil: (box) => box.withhold('^pause:'),
    // `apply` has to draft every template, to know that it replaces no machine.
    refusedBy: [...CREATIONS, ...UPGRADES, 'apply a shrink', 'rollback', 'etcd restore'],
  },
  'a PodDisruptionBudget that can never allow an eviction': {
    code: 'disruption-budget',
    spoil: hopelessPdb,
    // A restore and `down` drain nothing.
    refusedBy: [...UPGRADES, 'rollback', ...REMOVALS],
  },
  'an unknown waiver': { code: 'bad-waiver', options: { waive: ['nonsense'] }, refusedBy: ALL },
};

describe('a cluster with an upgrade to roll back and a backup to restore', () => {
  let box;
  beforeAll(async () => {
    box = await ownCluster(3, { nodePools: [POOL] });
    await box.upgrade({ only: undefined, version: RUNNING });
    pinPods(box);
  });

  test.each(Object.entries(RULES))('%s', (_, rule) => expectRule(box, rule));

  test("another cluster's kubeconfig context", async () => {
    const { other, env } = await foreignKubeconfig();
    // `up` writes a context of its own. A restore and `down` need none, and a snapshot knows etcd by its CA.
    const refusedBy = [...UPGRADES, 'apply a new pool', 'rollback', 'abort', ...REMOVALS];
    await expectRule(box, { code: 'wrong-context', env, refusedBy });
    expect(other.writes()).toEqual([]);
  });

  test('every command warns of a variable that it ignores, once', async () => {
    for (const name of ALL) {
      const user = operator(box, undefined, { env: { KUBE_ENABLE_CLUSTER_UI: 'true' } });
      await COMMANDS[name](() => user, {}, box)({ waive: ['nonsense'] }).catch(() => {});
      expect([name, user.findings().map(({ code }) => code)]).toEqual([name, ['ignored-variable']]);
    }
  });

  // From here on the cluster has a run that stopped, so the order of these matters.
  describe('and a roll of the nodes that has stopped', () => {
    beforeAll(async () => {
      box.configure({ version: undefined, nodePools: [{ ...POOL, diskSizeGb: 50 }] });
      await interruptAfter(box, /resize/, (runtime) =>
        box.upgrade({ only: 'nodes', version: undefined }, runtime),
      );
      await box.settled();
    });
    afterAll(() => box.abort());

    test("refuses what would change that group's size, or undo the roll", () =>
      expectRule(box, { code: 'unfinished', refusedBy: ['remove NODE', ...APPLIES] }));

    test.each(Object.entries(RULES).filter(([, { code }]) => !['permissions', 'bad-waiver'].includes(code)))(
      'can be aborted in spite of %s',
      (_, rule) => expectRule(box, { ...rule, refusedBy: [] }, ['abort']),
    );

    test('cannot be aborted without the permission to change the group', () =>
      expectRule(
        box,
        { code: 'permissions', spoil: denied('compute.instanceGroupManagers.update'), refusedBy: ['abort'] },
        ['abort'],
      ));

    test('is resumed or rolled back with no quota left, since its surge VM is there', () =>
      expectRule(box, { spoil: noQuota, refusedBy: [] }, ['upgrade -N', 'rollback']));
  });

  describe('and an upgrade of the masters that has stopped', () => {
    beforeAll(async () => {
      await interruptAfter(box, CREATION, (runtime) => box.upgrade({}, runtime));
      await box.settled();
    });

    test('refuses all but its own rerun and the ways of recovery', () =>
      expectRule(box, { code: 'unfinished', refusedBy: ['up', 'upgrade -N', ...APPLIES, ...REMOVALS] }));

    test('is resumed, rolled back, aborted or restored with no quota left, since its backup is taken', () =>
      expectRule(box, { spoil: noQuota, refusedBy: [] }, [
        'upgrade -M',
        'rollback',
        'abort',
        'etcd restore',
      ]));
  });
});
