// Workloads that a new version breaks, and what the sandbox saw of their replicas.
import { isReady } from '../sandbox/kubernetes/support/objects.ts';
import { NEW } from './harness.ts';

/** The options of a workload whose pods fail on upgraded nodes, at once or `after` they were Ready. */
export const failsOnNew = (reason = 'CrashLoopBackOff', after = '') => ({
  annotations: {
    'sandbox.kuberoll.dev/fails': reason,
    'sandbox.kuberoll.dev/fails-on': NEW,
    ...(after && { 'sandbox.kuberoll.dev/fails-after': after }),
  },
});

export const slow = (readyAfter) => ({ annotations: { 'sandbox.kuberoll.dev/ready-after': readyAfter } });

export const podsOf = (box, app) =>
  box.cluster
    .list('pods')
    .filter(({ metadata }) => metadata.labels?.app === app && !metadata.deletionTimestamp);

export const readyReplicas = (box, app) => podsOf(box, app).filter(isReady).length;

/** Answers with the fewest Ready replicas so far. Only a request takes one away on purpose, so it looks after each. */
export function fewestReady(box, app) {
  let fewest = Infinity;
  const look = () => void (fewest = Math.min(fewest, readyReplicas(box, app)));
  box.after(/^(POST|DELETE)/, look, Infinity);
  return () => (look(), fewest);
}

/** Makes these workloads while only `node` takes pods. */
export function placeOn(box, node, manifests) {
  const others = box.vmNames().filter((name) => name !== node);
  const cordon = (unschedulable) =>
    others.forEach((name) => box.cluster.patch('nodes', name, { spec: { unschedulable } }));
  cordon(true);
  box.cluster.apply(manifests);
  box.cluster.settle();
  cordon(null);
}

export const stepsOf = ({ events }) =>
  events.flatMap(({ kind, message }) => (kind === 'step' ? message : []));
