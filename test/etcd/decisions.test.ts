import { createHash } from 'node:crypto';
import { expired } from '../../src/etcd/backups.ts';
import { Etcd } from '../../src/etcd/etcd.ts';
import { membersOn } from '../../src/etcd/match.ts';
import { nextLeader, objectionToRemoving, objectionToStopping } from '../../src/etcd/quorum.ts';
import { isWhole } from '../../src/etcd/snapshot.ts';

/** A member for each letter: sound, down or a learner. */
function viewOf(letters) {
  const members = letters.split('').map((letter, index) => ({
    id: String(index),
    name: `m${index}`,
    isLearner: letter === 'l',
    trouble: letter === 'd' ? 'does not answer' : undefined,
  }));
  return { clusterId: '1', members };
}

test.each([
  ['s', true, false],
  ['ss', false, true],
  ['sss', true, true],
  ['ssd', false, false],
  ['dss', true, true],
  ['dds', false, false],
  ['sssl', false, true],
  ['lsss', true, true],
  ['sl', false, false],
  ['ssss', true, true],
  ['sssd', false, true],
  ['ssssd', true, true],
  ['sssdd', false, false],
])('of the members %s, the first may stop: %s; may leave: %s', (letters, mayStop, mayLeave) => {
  const view = viewOf(letters);
  const objections = [objectionToStopping, objectionToRemoving].map((ask) => ask(view, view.members[0]));
  expect(objections.map((objection) => objection === undefined)).toEqual([mayStop, mayLeave]);
});

test('leadership goes to a sound voter, and by preference to one that is already replaced', () => {
  const view = viewOf('sdlss');
  expect([[], ['1', '2', '4']].map((preferred) => nextLeader(view, view.members[0], preferred).id)).toEqual([
    '3',
    '4',
  ]);
});

test.each([
  ['https://10.0.0.1:2380', true],
  ['http://master:2380', true],
  ['https://[fd00::1]:2380', true],
  ['https://10.0.0.11:2380', false],
  ['https://110.0.0.1:2380', false],
  ['https://master-2:2380', false],
  ['https://master.example.com:2380', false],
  ['', false],
])('the peer URL %j is on the VM: %s', (url, isOn) => {
  const view = { members: [{ name: 'master', peerUrls: [url] }] };
  expect(membersOn(view, { name: 'master', addresses: ['10.0.0.1', 'fd00::1', 'master'] })).toHaveLength(
    Number(isOn),
  );
});

describe('a view of etcd', () => {
  const ids = ['18446744073709551615', '18446744073709551614'];
  const listing = ids.map((ID) => ({ ID, name: ID, peerURLs: [`https://m${ID}:2380`] }));

  /** A member whose log is at each of `applied` in turn. The first id leads. */
  function door(id, applied, cluster = '7') {
    const header = { cluster_id: cluster, member_id: id };
    const status = async () => ({
      header,
      leader: ids[0],
      raftIndex: '100',
      raftAppliedIndex: String(applied.shift()),
    });
    return {
      addresses: [],
      gateway: { name: id, status, isHealthy: async () => true, members: async () => listing },
    };
  }

  test.each([
    [[99, 100], undefined],
    [[40, 60], 'is behind the leader by 40 of its entries'],
  ])('takes a member that has applied %j as: %s', async (applied, trouble) => {
    const { members } = await new Etcd('etcd', [door(ids[0], [100]), door(ids[1], applied)]).observe();
    expect(members).toMatchObject([
      { id: ids[0], isLeader: true },
      { id: ids[1], isLeader: false, trouble },
    ]);
  });

  test('is refused where two endpoints belong to different clusters', async () => {
    await expect(
      new Etcd('etcd', [door(ids[0], [100]), door(ids[1], [100], '8')]).observe(),
    ).rejects.toMatchObject({ code: 'etcd-split' });
  });
});

test('a snapshot is whole only with its own checksum at its end', () => {
  const withHash = (text) => Buffer.concat([Buffer.from(text), createHash('sha256').update(text).digest()]);
  const snapshots = [
    withHash('data'),
    withHash('data').subarray(1),
    withHash('data').subarray(0, -1),
    withHash(''),
    Buffer.alloc(0),
  ];
  expect(snapshots.map(isWhole)).toEqual([true, false, false, false, false]);
});

test('a backup that is in use outlives its turn, and one that was cut short takes no place', () => {
  const backups = ['a', 'b', 'c', 'd'].map((name) => ({ name, reason: 'snapshot', complete: name !== 'd' }));
  expect(expired(backups, 1, ['a']).map(({ name }) => name)).toEqual(['b', 'd']);
});
