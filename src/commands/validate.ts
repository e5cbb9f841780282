import { observe } from '../cluster/cluster.ts';
import { type Health, observeHealth } from '../cluster/health.ts';
import { ignoredVariables } from '../config/ignored.ts';
import type { SpecOptions } from '../config/spec.ts';
import { parseDuration, SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError, unless } from '../core/errors.ts';
import { report } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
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
}

/** Judges a cluster against the size that Compute Engine says it has. */
export async function validate(options: ValidateOptions, runtime: Runtime): Promise<Validation> {
  const { wait = '0s', allowedNotReady = 0, graceMs = Infinity } = options;
  const timeoutMs = parseDuration(wait);
  if (timeoutMs === undefined)
    throw failure('bad-flags', '--wait must be a duration with a unit, such as 90s or 15m.');
  report(runtime, ignoredVariables(runtime.env, 'validate'));
  const session = await openCluster('validate', options, runtime);

  let latest: Validation | KuberollError | undefined;
  let degradedSince: number | undefined;
  const judging = waitFor(
    session,
    { what: 'a healthy cluster', timeoutMs, intervalMs: 15 * SECOND, eager: true },
    async () => {
      latest = await observeHealth(observe(session)).then(
        (health) => judge(health, allowedNotReady),
        ifWorthWaiting,
      );
      if (latest instanceof KuberollError) return new Pending('its API does not answer');
      const { status, expected, ready } = latest;
      runtime.emit({ kind: 'progress', done: ready, total: expected, active: [] });
      degradedSince = status === 'degraded' ? (degradedSince ?? session.clock.now()) : undefined;
      const hasSettled = degradedSince !== undefined && session.clock.now() - degradedSince >= graceMs;
      return status === 'healthy' || hasSettled ? latest : new Pending(`it is ${status}`);
    },
  );
  const result = (await unless(['timeout'], judging)) ?? latest;
  if (result && !(result instanceof KuberollError)) return result;
  throw result;
}

function ifWorthWaiting(error: unknown): KuberollError {
  if (error instanceof KuberollError && (error.transient || hasCode(error, 'unreachable'))) return error;
  throw error;
}

function judge(health: Health, allowedNotReady: number): Validation {
  const { machines, components, expected, ready, mastersLacking } = health;
  const masters = machines.filter(({ role }) => role === 'master');
  const mastersDown = masters.filter((master) => !master.ready).length;
  const hasQuorum = mastersDown * 2 < masters.length || masters.length === 0;
  const nodesDown = expected - ready - mastersDown;
  if (!hasQuorum || nodesDown > allowedNotReady || components.some(({ healthy }) => !healthy)) {
    return { status: 'unhealthy', ...health };
  }
  return { status: ready < expected || mastersLacking > 0 ? 'degraded' : 'healthy', ...health };
}
