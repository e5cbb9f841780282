import { hostname } from 'node:os';
import { SECOND } from '../core/duration.ts';
import { hasCode, KuberollError } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import { headline } from '../core/secrets.ts';
import type { Connection } from '../kube/connection.ts';
import type { Session } from '../session/session.ts';
import { userOf } from '../state/lock.ts';

// Kubernetes Events, so that `kubectl describe node` and event exporters tell who took a Node, and why.

// Those of an object with no namespace go in `default`.
const EVENTS = '/api/v1/namespaces/default/events';
const TIMEOUT_MS = 5 * SECOND;

const REASONS = {
  replace: { begun: 'KuberollReplacing', ended: 'KuberollReplaced', doing: 'replacing', done: 'replaced' },
  remove: { begun: 'KuberollRemoving', ended: 'KuberollRemoved', doing: 'removing', done: 'removed' },
};

/** Those whose user may not create Events. One refusal is enough. */
const refused = new WeakSet<Connection>();

interface Change {
  /** The name of the Node, if the VM has one. */
  node?: string;
  action: keyof typeof REASONS;
  /** That of its replacement. */
  version?: string;
}

/** Records an Event as `work` begins, and one as it ends. Work that answers `false` has not ended yet. */
export async function withNodeEvents<T>(
  session: Session,
  { node, action, version }: Change,
  work: () => Promise<T>,
): Promise<T> {
  if (!node) return work();
  const { begun, ended, doing, done } = REASONS[action];
  const run = `kuberoll ${session.command}, run by ${userOf(session.env)}@${hostname()},`;
  const goal = action === 'replace' && version ? ` with one at ${version}` : '';
  const first = record(session, node, 'Normal', begun, `${run} is ${doing} this node's VM${goal}.`);
  try {
    const result = await work();
    if (result !== false)
      await record(session, node, 'Normal', ended, `${run} has ${done} this node's VM${goal}.`);
    return result;
  } catch (error) {
    const cause = error instanceof KuberollError ? `: ${headline(error.message)}` : '.';
    await record(
      session,
      node,
      'Warning',
      'KuberollStopped',
      `${run} stopped ${doing} this node's VM${cause}`,
    );
    throw error;
  } finally {
    await first;
  }
}

/** One short attempt, which never fails: a lone master takes the API server with it. */
async function record(session: Session, node: string, type: Notice['type'], reason: string, message: string) {
  const { kube, connection, clock } = session;
  if (refused.has(connection)) return;
  const event = nodeEvent(node, { type, reason, message }, clock.now());
  await kube.once('POST', EVENTS, event, TIMEOUT_MS).catch((error: unknown) => {
    if (!hasCode(error, 'kube-forbidden') || refused.has(connection)) return;
    refused.add(connection);
    warn(session, 'no-events', error, 'The run goes on, and records no Events on the Nodes.');
  });
}

interface Notice {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export function nodeEvent(node: string, notice: Notice, now: number) {
  const time = new Date(now).toISOString().replace(/\.\d+/, '');
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { generateName: `${node}-` },
    // As the kubelet does, the name stands for the uid: the Events then outlive a Node that registers again.
    involvedObject: { apiVersion: 'v1', kind: 'Node', name: node, uid: node },
    source: { component: 'kuberoll' },
    ...notice,
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}
