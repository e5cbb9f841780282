import { type Cluster, observe } from '../cluster/cluster.ts';
import { type CriticalPod, unreadyCriticalPods } from '../cluster/critical-pods.ts';
import { type Health, observeHealth } from '../cluster/health.ts';
import { ignoredVariables } from '../config/ignored.ts';
import type { SpecOptions } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { parseDuration, SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError, unless } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { report } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { upkeepWarnings } from '../masters/upkeep.ts';
import { openCluster } from '../run/open.ts';

export interface ValidateOptions extends Pick<SpecOptions, 'config' | 'state' | 'context'> {
  /** How long to wait for the cluster to become healthy, such as `5m`. Default: judge it as it is. */
  wait?: string;
  /** With this many nodes not Ready, the cluster is `degraded` rather than `unhealthy`. */
  allowedNotReady?: number;
  /** Once it is only degraded, wait no longer than this. */
  graceMs?: number;
}

export interface Validation extends Health {
  status: 'healthy' | 'degraded' | 'unhealthy';
  /** System-critical pods that are not Ready. */
  criticalPods: CriticalPod[];
  /** An overdue backup, or a certificate that is near its end. They do not change the status. */
  warnings: Finding[];
}

type Verdict = Omit<Validation, 'warnings'>;

/** Judges a cluster against the size that Compute Engine says it has. */
export async function validate(options: ValidateOptions, runtime: Runtime): Promise<Validation> {
  const { wait = '0s', allowedNotReady = 0, graceMs = Infinity } = options;
  const timeoutMs = parseDuration(wait);
  if (timeoutMs === undefined)
    throw failure('bad-flags', '--wait must be a duration with a unit, such as 90s or 15m.');
  report(runtime, ignoredVariables(runtime.env, 'validate'));
  const session = await openCluster('validate', options, runtime);

  let latest: Verdict | KuberollError | undefined;
  let degradedSince: number | undefined;
  const judging = waitFor(
    session,
    { what: 'a healthy cluster', timeoutMs, intervalMs: 15 * SECOND, eager: true },
    async () => {
      latest = await judge(observe(session), allowedNotReady).catch(ifWorthWaiting);
      if (latest instanceof KuberollError) return new Pending('its API does not answer');
      const { status, expected, ready } = latest;
      runtime.emit({ kind: 'progress', done: ready, total: expected, active: [] });
      degradedSince = status === 'degraded' ? (degradedSince ?? session.clock.now()) : undefined;
      const hasSettled = degradedSince !== undefined && session.clock.now() - degradedSince >= graceMs;
      return status === 'healthy' || hasSettled ? latest : new Pending(`it is ${status}`);
    },
  );
  const result = (await unless(['timeout'], judging)) ?? latest;
  if (!result || result instanceof KuberollError) throw result;
  const warnings = await upkeepWarnings(observe(session), true);
  report(runtime, warnings);
  return { ...result, warnings };
}

function ifWorthWaiting(error: unknown): KuberollError {
  if (error instanceof KuberollError && (error.transient || hasCode(error, 'unreachable'))) return error;
  throw error;
}

async function judge(cluster: Cluster, allowedNotReady: number): Promise<Verdict> {
  const health = await observeHealth(cluster);
  const criticalPods = await unreadyCriticalPods(cluster.kube, (await cluster.kubernetes()).nodes);
  const { machines, components, expected, ready, mastersLacking } = health;
  const masters = machines.filter(({ role }) => role === 'master');
  const mastersDown = masters.filter((master) => !master.ready).length;
  const hasQuorum = mastersDown * 2 < masters.length || masters.length === 0;
  // A node whose CNI or kube-proxy is down serves no more than one that is not Ready.
  const impaired = unique(criticalPods.filter(({ affects }) => affects === 'node').map(({ node }) => node));
  const nodesDown = expected - ready - mastersDown + impaired.length;
  const isUnhealthy =
    !hasQuorum ||
    nodesDown > allowedNotReady ||
    components.some(({ healthy }) => !healthy) ||
    criticalPods.some(({ affects }) => affects === 'cluster');
  const isDegraded = ready < expected || mastersLacking > 0 || criticalPods.length > 0;
  return { status: isUnhealthy ? 'unhealthy' : isDegraded ? 'degraded' : 'healthy', ...health, criticalPods };
}
