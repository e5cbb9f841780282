// Runs that keep their states apart still see each other.
import { kubeUpCluster, NEW, nodeCluster, IN_PLACE, OLD, operator, project } from '../support/harness.ts';
import { CREATION, DELETION } from '../support/views.ts';

const withState = (box, KUBEROLL_STATE, config) =>
  operator(box, config, { env: { KUBEROLL_STATE, USER: 'alice' } });

/** What `look` finds while `command` waits for the answer to its first request that matches. */
async function seenDuring(box, match, command, look) {
  let seen;
  box.after(match, async () => void (seen = await look()));
  await command();
  return seen;
}

const refusal = (attempt) =>
  attempt.then(
    () => 'not refused',
    ({ code, message }) => `${code}: ${message}`,
  );
const codes = (user) => user.findings().map(({ code }) => code);
const hasConfigMap = (box) => box.cluster.get('configmaps', 'kuberoll-lock', 'kube-system') !== undefined;

test('`up`, a snapshot, a restore and `down` are seen from any other state, with or without an API server', async () => {
  const box = await project();
  const before = box.inventory();
  const alice = withState(box, 'mine', { nodePools: [{ name: 'minion', count: 1 }] });
  const others = [operator(box), withState(box, 'theirs')];
  const look = async () => [await refusal(others[0].unlock()), await refusal(others[1].unlock())];
  const lockedBy = (command) =>
    others.map(() =>
      expect.stringMatching(`^locked: .*alice@.*kuberoll ${command}\`.* its state in .*/mine/`),
    );

  expect(await seenDuring(box, /^POST \S+\/firewalls/, () => alice.up({ version: OLD }), look)).toEqual(
    lockedBy('up'),
  );

  const lookEverywhere = async () => [await look(), hasConfigMap(box), await others[1].status()];
  expect(await seenDuring(box, /^POST \S+etcd%2F/, alice.etcdSnapshot, lookEverywhere)).toMatchObject([
    lockedBy('etcd snapshot'),
    true,
    { lockedBy: expect.stringContaining('alice@'), lockedIn: expect.stringContaining('/mine/') },
  ]);
  expect(hasConfigMap(box)).toBe(false);

  const restore = () => alice.etcdRestore({ backup: 'latest' });
  const tryToDelete = () => Promise.all(others.map((other) => refusal(other.down())));
  expect(await seenDuring(box, CREATION, restore, tryToDelete)).toEqual(lockedBy('etcd restore'));
  expect(box.objectNames()).not.toContain('kubernetes/lock.json');

  expect(await seenDuring(box, DELETION, alice.down, look)).toEqual(lockedBy('down'));
  expect(box.objectNames().filter((name) => !name.includes('/etcd/'))).toEqual([]);
  expect(box.inventory()).toEqual([...before, 'demo-kuberoll'].sort());
  expect(codes(alice)).not.toContain('lock-unshared');
});

test("a run with its state in the VMs' own bucket is seen from the default state", async () => {
  const box = await project({ state: 'gs://shared', nodePools: [{ name: 'minion', count: 1 }] });
  await box.up({ version: OLD });
  const stranger = operator(box, undefined, { env: { KUBECONFIG: '/nonexistent' } });

  expect(await seenDuring(box, DELETION, box.down, () => refusal(stranger.unlock()))).toMatch(
    /^locked: .* its state in gs:\/\/shared\/kubernetes/,
  );
});

test('with no bucket, the ConfigMap keeps two folders apart, and `unlock --yes` hands the cluster over', async () => {
  const box = await nodeCluster({ nodes: 2 }, { bootSeconds: 20 });
  const [first, second] = ['first', 'second'].map((state) => withState(box, state));
  const options = { only: 'nodes', version: NEW, ...IN_PLACE };
  let [refused, takeover] = ['', Promise.resolve()];
  box.after(/recreateInstances/, async () => {
    refused = await refusal(second.abort());
    takeover = second.unlock({ force: true }).then(() => second.upgrade(options));
  });

  await expect(first.upgrade(options)).rejects.toMatchObject({ code: 'locked' });
  await takeover;

  expect(refused).toMatch(/^locked/);
  expect([box.boots.length, box.buckets.has('demo-kuberoll'), hasConfigMap(box)]).toEqual([2, false, false]);
  expect(codes(first)).not.toContain('lock-unshared');
});

test('a run that no other can see says so once, with each cause', async () => {
  const box = await kubeUpCluster();
  box.fault({ match: /configmaps/, status: 403, message: 'Not for you.' });
  const alice = withState(box, 'mine');

  await alice.upgrade({ only: 'masters', version: NEW });

  expect(alice.findings().filter(({ code }) => code === 'lock-unshared')).toMatchObject([
    {
      severity: 'warning',
      message: expect.stringMatching(/no bucket demo-kuberoll.*Kubernetes refused GET/),
    },
  ]);
});
