import { expectMastersHealthy } from '../support/expectations.ts';
import { kubeUpCluster, NEW, OLD, ownCluster, web } from '../support/harness.ts';
import { forEveryRequest, killAt, killWhen, MOMENTS } from '../support/interruptions.ts';
import { GROUP, MASTER } from '../support/views.ts';

const LONG = 900_000;

/**
 * On one cluster, where making it is slow: every run is killed at the first mutating request that no run
 * before it has reached, and the next takes over from there. Returns the requests, in order.
 */
async function killAtEveryNewRequest(box, moment, action) {
  const reached = new Set();
  const isMutating = ({ api, method, path }) =>
    api === 'etcd'
      ? /remove|transfer/.test(path)
      : method !== 'GET' && !/\/wait|\/list\w+|testIam|accessreviews/.test(path);
  const describe = ({ method, url, body }) => {
    const object =
      url.searchParams.get('name') ??
      (method === 'POST' && /"(?:name|instance)":"([^"]+)"/.exec(String(body))?.[1]);
    const request = `${method} ${url.pathname} ${object || ''}`.replace(/\d{8}-\d{6}-\w{4}/g, 'BACKUP');
    // The record is written at several stages, and a Node is patched before its VM is replaced and after.
    return /masters\.json|nodes/.test(request)
      ? `${request} after ${box.boots.length} boots of ${box.masters().length}`
      : request;
  };
  for (let wasKilled = true; wasKilled;) {
    let disarm;
    const cut = new Promise((resolve) => {
      const isNew = (call) => isMutating(call) && !reached.has(describe(call));
      disarm = box.before(isNew, (call) => {
        reached.add(describe(call));
        resolve(box.cutOff(moment, 1));
      });
    });
    wasKilled = await killWhen(box, cut, action).finally(() => disarm());
  }
  return [...reached];
}

describe.each(MOMENTS)('killed %s each mutating request in turn', (moment) => {
  test(
    'the upgrade of a lone master is finished by a rerun',
    async () => {
      const killed = await forEveryRequest(async (nth) => {
        const box = await kubeUpCluster({ nodes: 0 });
        const before = box.masterIdentities();
        const wasKilled = await killAt(box, moment, nth, (runtime) => box.upgrade({}, runtime));

        await box.upgrade();

        expectMastersHealthy(box, NEW);
        expect(box.masterIdentities()).toEqual(before);
        expect(box.bootCounts()).toEqual({ [MASTER]: 1 });
        await box.close();
        return wasKilled;
      });
      expect(killed).toBeGreaterThan(12);
    },
    LONG,
  );

  test(
    'the removal of a node is finished by a rerun, and the group shrinks once',
    async () => {
      const killed = await forEveryRequest(async (nth) => {
        const box = await kubeUpCluster({ nodes: 2 }, { manifests: web(2) });
        const [vm, other] = box.members(GROUP).map(({ name }) => name);
        const wasKilled = await killAt(box, moment, nth, (runtime) => box.remove({ vm }, runtime));

        await box.remove({ vm });

        expect(box.members(GROUP).map(({ name }) => name)).toEqual([other]);
        expect(box.get('instanceGroupManagers', GROUP).targetSize).toBe(1);
        expect(box.nodeOf(vm)).toBeUndefined();
        expect(box.ledger()).toMatchObject({ killedPods: [], brokenBudgets: [] });
        await box.close();
        return wasKilled;
      });
      expect(killed).toBeGreaterThan(6);
    },
    LONG,
  );

  test(
    'the removal of a master finishes, and its VM outlives its member',
    async () => {
      const box = await ownCluster(3);
      const { name: vm, id } = box.cluster.etcd.leader;
      const others = box.etcdMemberIds().filter((other) => other !== id);
      let idsAtDeletion;
      box.before(/^DELETE \S+\/instances\//, () => void (idsAtDeletion = box.etcdMemberIds()));

      const requests = await killAtEveryNewRequest(box, moment, (runtime) => box.remove({ vm }, runtime));

      expect(requests.filter((request) => /member\/remove|transfer-leadership/.test(request))).toHaveLength(
        2,
      );
      expect([idsAtDeletion, box.etcdMemberIds()]).toEqual([others, others]);
      expect([box.get('instances', vm), box.get('disks', `${vm}-pd`), box.nodeOf(vm)]).toEqual([
        undefined,
        undefined,
        undefined,
      ]);
      expect(box.ledger().quorumLost).toEqual([]);
    },
    LONG,
  );
});

describe.each(MOMENTS)('killed %s each new request in turn', (moment) => {
  test(
    'three masters are upgraded once each, and never lose their quorum',
    async () => {
      const box = await ownCluster(3);
      const before = box.masterIdentities();

      const requests = await killAtEveryNewRequest(box, moment, (runtime) => box.upgrade({}, runtime));

      expect(requests.filter((request) => /^DELETE \S+\/instances\//.test(request))).toHaveLength(3);
      expect(requests.length).toBeGreaterThan(25);
      expectMastersHealthy(box, NEW);
      expect(box.masterIdentities()).toEqual(before);
      expect(Object.values(box.bootCounts())).toEqual([1, 1, 1]);
    },
    LONG,
  );

  test(
    'the rollback of a lone master is finished by a rerun',
    async () => {
      const box = await ownCluster();
      await box.upgrade();
      const before = box.masterIdentities();
      box.clearHistory();

      const requests = await killAtEveryNewRequest(box, moment, (runtime) => box.rollback({}, runtime));

      expect(requests.length).toBeGreaterThan(8);
      expectMastersHealthy(box, OLD);
      expect(box.masterIdentities()).toEqual(before);
      expect(box.bootCounts()).toEqual({ [MASTER]: 1 });
    },
    LONG,
  );
});

test(
  'a restore of three masters that is killed after each mutating request in turn boots each of them once',
  async () => {
    const box = await ownCluster(3);
    box.cluster.apply([
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'precious', namespace: 'default' } },
    ]);
    const { backup } = await box.etcdSnapshot();
    box.cluster.remove('configmaps', 'precious', 'default');
    const isDone = async () => box.boots.length === 3 && !(await box.status()).stopped;

    await killAtEveryNewRequest(
      box,
      'after',
      async (runtime) => (await isDone()) || box.etcdRestore({ backup: backup.name }, runtime),
    );

    expect(box.cluster.get('configmaps', 'precious', 'default')).toBeDefined();
    expect(Object.values(box.bootCounts())).toEqual([1, 1, 1]);
  },
  LONG,
);
