import { dump } from 'js-yaml';
import type { Config, PoolConfig } from '../../config/schema.ts';
import { SECOND } from '../../core/duration.ts';
import { parseTaint } from '../../kube/registration.ts';
import type { BootRecord, ClusterFacts } from './record.ts';

export const AUTOSCALER_KEY = 'kube-env';

type Features = Pick<ClusterFacts, 'backups' | 'cloudController' | 'scalesFromZero'>;

/**
 * What only `up` and `apply` take from the file, since each needs a grant or a component as well. An upgrade
 * keeps these as the boot record has them.
 */
export function featuresOf({ etcd, components }: Config, pool?: PoolConfig): Features {
  const { schedule, keep } = etcd;
  const { autoscaling, zones = [''] } = pool ?? {};
  return {
    backups: schedule && !pool ? { seconds: Math.round(schedule / SECOND), keep } : undefined,
    // Never on a master, which must not wait for a controller that it has to run, nor be replaced to turn it on.
    cloudController: (pool && components.cloudController) || undefined,
    scalesFromZero: (autoscaling && autoscaling.min < zones.length) || undefined,
  };
}

/** With no node of a group to look at, the cluster autoscaler reads what one would be like from this key. */
export function autoscalerHints({ pool, nodeLabels, nodeTaints = [], architecture }: BootRecord): string {
  const labels = Object.entries({ 'kuberoll.dev/pool': pool, ...nodeLabels }).map((pair) => pair.join('='));
  const taints = nodeTaints.map(parseTaint).map(({ key, value = '', effect }) => `${key}=${value}:${effect}`);
  const hints = {
    node_labels: labels.sort().join(','),
    node_taints: taints.join(','),
    os: 'linux',
    os_distribution: 'ubuntu',
    arch: architecture,
  };
  const pairs = Object.entries(hints).map((pair) => pair.join('='));
  return dump({ AUTOSCALER_ENV_VARS: pairs.join(';') }, { lineWidth: -1 });
}
