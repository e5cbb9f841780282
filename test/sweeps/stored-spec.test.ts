// cluster.json holds what was applied, and only that: whoever has no cluster file works from it.
import { nameOf } from '../../src/gce/paths.ts';
import { NEW, OLD, operator, ownCluster } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION, MASTER } from '../support/views.ts';

const [SMALL, LARGE] = ['e2-standard-2', 'e2-standard-4'];
const sized = (master, node) => ({
  masters: { machineType: master },
  nodePools: [{ name: 'minion', count: 1, machineType: node }],
});
const smallCluster = () => ownCluster(1, sized(SMALL, SMALL));
const typeOf = (box, vm) => nameOf(box.get('instances', vm).machineType);

/** These run and are stored, so that someone with no file finds nothing to upgrade. */
async function expectApplied(box, master, node) {
  expect([MASTER, ...box.vmNames()].map((vm) => typeOf(box, vm))).toEqual([master, node]);
  const { spec, pending } = JSON.parse(box.objectText('kubernetes/cluster.json'));
  expect({ spec, pending }).toMatchObject({ spec: sized(master, node), pending: undefined });
  expect(await operator(box).upgrade()).toMatchObject({ changed: false });
}

test('an upgrade stores its machine type but not NUM_NODES, and a rollback takes that back', async () => {
  const box = await smallCluster();
  const colleague = operator(box);

  await colleague.upgrade({ only: 'nodes' }, { env: { NUM_NODES: '40', NODE_SIZE: LARGE } });
  await expectApplied(box, SMALL, LARGE);
  expect((await colleague.up()).changes).toEqual([]);

  await colleague.rollback();
  await expectApplied(box, SMALL, SMALL);
});

test.each(['rollback', 'abort'])(
  'an upgrade that changed nothing, and is ended by %s, keeps the way back',
  async (end) => {
    const box = await smallCluster();
    box.configure(sized(LARGE, LARGE));
    await box.upgrade({ only: undefined });
    box.fault({ match: /^POST \S+(createSnapshot|snapshots)/, status: 400, reason: 'invalid', times: 1 });
    await expect(box.upgrade({ only: undefined, force: true })).rejects.toMatchObject({ code: 'rejected' });
    await box[end]();
    await expectApplied(box, LARGE, LARGE);

    await box.rollback();
    await expectApplied(box, SMALL, SMALL);
  },
);

test('neither `up` nor an upgrade of one role stores what it leaves alone', async () => {
  const box = await smallCluster();
  box.configure(sized(LARGE, LARGE));

  await box.up();
  await expectApplied(box, SMALL, SMALL);

  await box.upgrade({ version: undefined });
  await expectApplied(box, LARGE, SMALL);
});

test('`etcd restore --rollback` stores the settings that the masters go back to', async () => {
  const box = await smallCluster();
  box.configure(sized(LARGE, SMALL));
  await box.upgrade();

  await box.etcdRestore({ backup: 'latest', rollback: true });

  await expectApplied(box, SMALL, SMALL);
});

describe('a run whose VMs never come up stores nothing', () => {
  test.each(['masters', 'nodes'])('of the %s', async (only) => {
    const box = await smallCluster();
    box.configure(sized(LARGE, LARGE));
    box.breakBoots('broken', ({ name }) => typeOf(box, name) === LARGE);
    await expect(box.upgrade({ only, version: undefined, bootTimeout: '30s' })).rejects.toThrow('broken');
    expect(JSON.parse(box.objectText('kubernetes/cluster.json')).spec).toMatchObject(sized(SMALL, SMALL));

    await box.abort();

    await expectApplied(box, SMALL, SMALL);
  });
});

describe('`abort` stores the settings that it leaves in force', () => {
  test('on a group that stays on the new template', async () => {
    const box = await smallCluster();
    box.configure(sized(SMALL, LARGE));
    const upgrade = (runtime) => box.upgrade({ only: 'nodes', version: undefined }, runtime);
    await interruptAfter(box, /deleteInstances/, upgrade);
    await box.settled();

    await box.abort();

    await expectApplied(box, SMALL, LARGE);
  });

  test('on a master that was replaced', async () => {
    const box = await smallCluster();
    box.configure(sized(LARGE, SMALL));
    await interruptAfter(box, CREATION, (runtime) => box.upgrade({ version: undefined }, runtime));
    await box.settled();

    await box.abort();

    await expectApplied(box, LARGE, SMALL);
  });
});

describe('`up` makes a lost lone master again as it last ran', () => {
  const stopAfter = (match) => async (box) => {
    await interruptAfter(box, match, (runtime) => box.upgrade({}, runtime));
    await box.settled();
    await box.abort();
  };

  test.each([
    ['an upgrade', (box) => box.upgrade(), NEW],
    ['a rollback', (box) => box.upgrade().then(() => box.rollback()), OLD],
    ['an upgrade that was aborted once it was replaced', stopAfter(CREATION), NEW],
  ])('after %s', async (_, history, version) => {
    const box = await smallCluster();
    await history(box);
    expect(box.masterVersions()).toEqual([version]);
    await box.deleteVm(MASTER);

    expect(await box.up()).toMatchObject({ status: 'done', version });

    expect(box.masterVersions()).toEqual([version]);
  });
});
