import { eventually } from './client.ts';
import { isReady } from './objects.ts';

export const NODES = ['node-1', 'node-2', 'node-3'];
export const PODS = '/api/v1/namespaces/default/pods';
export const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
export const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

/** Owners come before what they own, which is the order to delete them in. */
const PATHS = {
  ValidatingWebhookConfiguration: '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations',
  Deployment: '/apis/apps/v1/namespaces/default/deployments',
  ReplicaSet: '/apis/apps/v1/namespaces/default/replicasets',
  DaemonSet: '/apis/apps/v1/namespaces/default/daemonsets',
  PodDisruptionBudget: BUDGETS,
  ConfigMap: CONFIG_MAPS,
  Pod: PODS,
  PersistentVolumeClaim: '/api/v1/namespaces/default/persistentvolumeclaims',
  PersistentVolume: '/api/v1/persistentvolumes',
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
  const clean = { metadata: { annotations: { 'a/b': null } }, spec: { unschedulable: null, taints: null } };
  for (const name of NODES) await api.patch(`/api/v1/nodes/${name}`, clean);
}

/** Steps that use nothing but a cluster's API, so that they work whether it is simulated or real. */
export function stepsOn(api) {
  const steps = {
    async create(...objects) {
      for (const object of objects)
        expect(await api.post(PATHS[object.kind], object)).toMatchObject({ status: 201 });
    },
    pods: async (app) => (await api.read(`${PODS}?labelSelector=app=${app}`)).items,
    node: (name) => api.read(`/api/v1/nodes/${name}`),
    patchNode: (name, patch) => api.patch(`/api/v1/nodes/${name}`, patch),
    /** Waits until the app has exactly this many pods, all of them ready. */
    ready: (app, count) =>
      eventually(async () => {
        const pods = await steps.pods(app);
        expect(pods.map((pod) => isReady(pod) && !pod.metadata.deletionTimestamp)).toEqual(
          Array(count).fill(true),
        );
        return pods;
      }),
    inPhase: (name, phase) =>
      eventually(async () =>
        expect(await api.read(`${PODS}/${name}`)).toMatchObject({
          spec: { nodeName: expect.any(String) },
          status: { phase },
        }),
      ),
    budgetShows: (name, status) =>
      eventually(
        async () => expect((await api.read(`${BUDGETS}/${name}`)).status).toMatchObject(status),
        30_000,
      ),
  };
  return steps;
}

/** What `start` returns, which has three Ready nodes, and the steps. Each case finds the default namespace empty. */
export function useBench(start) {
  const bench = {};
  beforeAll(async () => {
    const plane = await start();
    Object.assign(bench, plane, stepsOn(plane.api));
  });
  beforeEach(() => clear(bench));
  afterAll(() => bench.close?.());
  return bench;
}
