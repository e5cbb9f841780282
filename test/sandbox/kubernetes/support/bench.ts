import { eventually } from './client.ts';
import { isReady } from './objects.ts';

export const NODES = ['node-1', 'node-2', 'node-3'];
export const PODS = '/api/v1/namespaces/default/pods';
export const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
export const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

/** Owners come before what they own, which is the order to delete them in. */
const PATHS = {
  Deployment: '/apis/apps/v1/namespaces/default/deployments',
  ReplicaSet: '/apis/apps/v1/namespaces/default/replicasets',
  DaemonSet: '/apis/apps/v1/namespaces/default/daemonsets',
  PodDisruptionBudget: BUDGETS,
  ConfigMap: CONFIG_MAPS,
  Pod: PODS,
};

async function clear({ api }) {
  await eventually(async () => {
    const left = [];
    for (const path of Object.values(PATHS)) {
      const { items } = await api.read(path);
      const names = items.map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt');
      for (const name of names) await api.delete(`${path}/${name}`, { gracePeriodSeconds: 0 });
      left.push(...names);
    }
    expect(left).toEqual([]);
  });
  const clean = { metadata: { annotations: null }, spec: { unschedulable: null, taints: null } };
  for (const name of NODES) await api.patch(`/api/v1/nodes/${name}`, clean);
}

/**
 * What a case works with, whether the cluster is simulated or real: the result of `start`, which has three
 * Ready nodes, and steps that use nothing but its API. Each case finds the default namespace empty.
 */
export function useBench(start) {
  const bench = {
    async create(...objects) {
      for (const object of objects)
        expect(await bench.api.post(PATHS[object.kind], object)).toMatchObject({ status: 201 });
    },
    pods: async (app) => (await bench.api.read(`${PODS}?labelSelector=app=${app}`)).items,
    node: (name) => bench.api.read(`/api/v1/nodes/${name}`),
    patchNode: (name, patch) => bench.api.patch(`/api/v1/nodes/${name}`, patch),
    /** Waits until the app has exactly this many pods, all of them ready. */
    ready: (app, count) =>
      eventually(async () => {
        const pods = await bench.pods(app);
        expect(pods.map((pod) => isReady(pod) && !pod.metadata.deletionTimestamp)).toEqual(
          Array(count).fill(true),
        );
        return pods;
      }),
    inPhase: (name, phase) =>
      eventually(async () =>
        expect(await bench.api.read(`${PODS}/${name}`)).toMatchObject({
          spec: { nodeName: expect.any(String) },
          status: { phase },
        }),
      ),
    budgetShows: (name, status) =>
      eventually(
        async () => expect((await bench.api.read(`${BUDGETS}/${name}`)).status).toMatchObject(status),
        30_000,
      ),
  };
  beforeAll(async () => Object.assign(bench, await start()));
  beforeEach(() => clear(bench));
  afterAll(() => bench.close?.());
  return bench;
}
