import { formatDuration } from '../core/duration.ts';
import { unless } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import type { Connection } from '../kube/connection.ts';
import { isReady, type Node } from '../kube/types.ts';
import type { Session } from '../session/session.ts';

const known = new WeakMap<Connection, boolean>();

/** Asked once a run. A user who may not list Services is taken to have none. */
async function hasLoadBalancers({ kube, connection }: Session): Promise<boolean> {
  if (!known.has(connection)) {
    const isBalanced = ({ spec }: { spec?: { type?: string } }) => spec?.type === 'LoadBalancer';
    const services = await unless(['kube-forbidden'], kube.scan('/api/v1/services', isBalanced));
    known.set(connection, services?.items.includes(true) ?? false);
  }
  return known.get(connection) ?? false;
}

/** Kubernetes does not say when its load balancers have dropped a Node, so they are given time from our label on. */
export async function awaitLoadBalancers(run: Session, node?: Node): Promise<void> {
  const { loadBalancerDelay } = run.spec.upgrade;
  const excludedAt = Date.parse(cordonAnnotation(node)?.excludedAt ?? '');
  const left = Math.min(loadBalancerDelay, excludedAt + loadBalancerDelay - run.clock.now());
  if (!node || !isReady(node) || !(left > 0) || !(await hasLoadBalancers(run))) return;
  say(run, node.metadata.name, `giving load balancers ${formatDuration(loadBalancerDelay)} to drop it`);
  await run.clock.sleep(left, run.signal);
}
