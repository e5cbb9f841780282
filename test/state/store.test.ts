import { Google } from '../../src/gce/google.ts';
import { Lock } from '../../src/state/lock.ts';
import { openStore } from '../../src/state/open.ts';
import { ABSENT } from '../../src/state/store.ts';
import { scratch } from '../support/cli.ts';
import { nodeCluster } from '../support/harness.ts';
import { eagerClock, testRuntime } from '../support/runtime.ts';
import { startSandbox } from '../support/sandbox.ts';

async function storeAt(state) {
  const box = await startSandbox();
  const runtime = testRuntime({ env: box.env, cwd: scratch() });
  const store = openStore(
    { project: 'demo', zone: 'us-central1-b', name: 'kubernetes', state },
    new Google(box.env),
    runtime,
  );
  return { box, runtime, store };
}

describe.each([
  ['a bucket', undefined],
  ['a folder', 'my state'],
])('state in %s', (_, state) => {
  test('is empty before it exists, keeps bytes, and honours conditions', async () => {
    const { store } = await storeAt(state);
    expect([await store.inspect(), await store.read('a'), await store.list('')]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    await store.prepare();
    const data = Buffer.from([0, 255, 13, 10, 200]);

    const generation = await store.write('etcd/a b', data, ABSENT);

    expect(await store.read('etcd/a b')).toEqual({ data, generation });
    await expect(store.write('etcd/a b', 'other', ABSENT)).rejects.toMatchObject({
      code: 'precondition-failed',
    });
    await store.write('etcd/a b', 'next', generation);
    await expect(store.delete('etcd/a b', generation)).rejects.toMatchObject({ code: 'precondition-failed' });
    for (const name of ['etcd/c', 'etcd/d', 'other']) await store.write(name, name);
    await store.delete('etcd/c');
    await store.delete('etcd/c');
    expect(await store.list('etcd/')).toEqual(['etcd/a b', 'etcd/d']);
  });

  test('gives its lock to one of many who ask at once, and tells the rest who has it', async () => {
    const { store, runtime } = await storeAt(state);
    await store.prepare();

    const attempts = await Promise.allSettled(
      [1, 2, 3, 4].map(() => Lock.acquire(store, runtime, 'upgrade')),
    );

    expect(attempts.map(({ reason }) => reason?.code ?? 'held').sort()).toEqual([
      'held',
      'locked',
      'locked',
      'locked',
    ]);
    await attempts.find(({ value }) => value).value.release();
    expect(await store.list('')).toEqual([]);
  });

  test('lets a lock whose lease has run out be taken over, which its holder then learns', async () => {
    const { store, runtime } = await storeAt(state);
    await store.prepare();
    const stalled = { ...eagerClock, sleep: (_ms, signal) => eagerClock.sleep(1e9, signal) };
    const first = await Lock.acquire(store, { ...runtime, clock: stalled }, 'upgrade');

    const second = await Lock.acquire(
      store,
      { ...runtime, clock: { ...stalled, now: () => Date.now() + 600_000 } },
      'rollback',
    );

    await expect(first.assertHeld()).rejects.toMatchObject({
      code: 'lock-lost',
      message: expect.stringContaining('rollback'),
    });
    await first.release();
    await second.assertHeld();
    await second.release();
  });
});

test('the bucket is made private, and a lock whose reply was lost is known for our own', async () => {
  const { box, store, runtime } = await storeAt();
  await store.prepare();
  box.fault({ match: /upload.*lock/, lost: true, times: 1 });

  await (await Lock.acquire(store, runtime, 'upgrade')).release();

  const { data } = await store.api.buckets.get({ bucket: 'demo-kuberoll' });
  expect(data.iamConfiguration).toMatchObject({
    publicAccessPrevention: 'enforced',
    uniformBucketLevelAccess: { enabled: true },
  });
});

test('a bucket of another project, which anyone could have made under our name, is refused', async () => {
  const { box, store } = await storeAt();
  box.addBucket({ name: 'demo-kuberoll' }, '999');
  await expect(store.prepare()).rejects.toMatchObject({
    code: expect.stringMatching(/foreign-bucket|forbidden/),
  });
});

test('a public bucket is refused', async () => {
  const { box, store } = await storeAt('gs://shared/clusters');
  box.addBucket({ name: 'shared' });
  await store.inspect();
  const requestBody = { bindings: [{ role: 'roles/storage.objectViewer', members: ['allUsers'] }] };
  await store.api.buckets.setIamPolicy({ bucket: 'shared', requestBody });

  await expect(store.inspect()).rejects.toMatchObject({ code: 'public-bucket' });
});

test('a run whose lock is broken stops before its next VM, and writes nothing more', async () => {
  const box = await nodeCluster();
  box.after(/recreateInstances/, () => box.unlock({ force: true }));

  await expect(box.upgrade({ maxSurge: 0 })).rejects.toMatchObject({ code: 'lock-lost' });

  expect(box.changes().filter((change) => change.includes('recreateInstances'))).toHaveLength(1);
});

test('a plan that no longer holds once the lock is taken is not applied', async () => {
  const box = await nodeCluster();
  const colleagueGoesFirst = async () => Boolean(await box.upgrade({ version: 'v1.34.1' }));

  await expect(box.upgrade({}, { confirm: colleagueGoesFirst })).rejects.toMatchObject({
    code: 'plan-stale',
  });
  expect(new Set(box.nodeVersions())).toEqual(new Set(['v1.34.1']));
});
