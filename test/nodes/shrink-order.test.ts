import { leastDisruptiveFirst } from '../../src/nodes/shrink-plan.ts';

const pod = (more = {}) => ({ owner: 'ReplicaSet', claims: [], ...more });
const OURS = { format: 1, vm: 'vm', template: '', bootId: '', requestId: '', wasCordoned: false };

/** In the order in which they are to go. */
const CASES = {
  'begun by a stopped run': {
    pods: [pod({ hasEmptyDir: true })],
    annotations: { 'kuberoll.dev/cordon': JSON.stringify(OURS) },
  },
  'not Ready': { pods: [pod(), pod(), pod()], ready: 'False' },
  'cordoned by hand': { pods: [pod(), pod()], unschedulable: true },
  'with only a DaemonSet and a finished Job': { pods: [pod({ stays: true }), pod({ phase: 'Succeeded' })] },
  'with one pod': { pods: [pod()] },
  'with two pods': { pods: [pod(), pod()] },
  'that the autoscaler may not take': {
    pods: [],
    annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' },
  },
  'with a pod that asks to stay': { pods: [pod({ doNotEvict: true })] },
  'with a pod that would be lost': { pods: [pod({ owner: undefined })], unschedulable: true },
};

test('the nodes whose loss costs least go first', () => {
  const candidates = Object.entries(CASES).map(([name, { annotations, unschedulable, ready = 'True' }]) => ({
    member: { name },
    node: {
      metadata: { name, annotations },
      spec: { unschedulable },
      status: { conditions: [{ type: 'Ready', status: ready }] },
    },
  }));
  const podsOn = new Map(Object.entries(CASES).map(([name, { pods }]) => [name, pods]));
  const order = leastDisruptiveFirst(candidates.toReversed(), { podsOn, volumes: new Map() });
  expect(order.map(({ member }) => member.name)).toEqual(Object.keys(CASES));
});
