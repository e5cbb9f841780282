import { when } from '../core/collections.ts';
import { type Finding, warning } from '../core/findings.ts';
import { samplesOf } from '../core/metrics.ts';
import { grouped } from '../core/words.ts';
import { isHealthy } from '../etcd/view.ts';
import type { MasterPlan } from '../masters/assess.ts';
import { findEach } from './impact.ts';
import { orUnchecked } from './unchecked.ts';

const NEARLY_FULL = 0.8;

const mebibytes = (bytes: number) => `${grouped(Math.round(bytes / 2 ** 20))} MiB`;

/** A new API server rewrites objects, and a full etcd takes no write at all. Each member has a file and a quota of its own. */
export async function checkEtcdQuota({ plane }: MasterPlan): Promise<Finding[]> {
  const { seen } = await plane.etcds();
  const members = seen.flatMap(({ etcd, view }) =>
    view.members.filter(isHealthy).map((member) => ({ etcd, member })),
  );
  return findEach(members, ({ etcd, member }) => {
    const title = `${etcd.name} on ${member.name}`;
    const findings = etcd
      .gatewayOf(member)
      .metrics()
      .then((metrics) => judgeSize(title, metrics));
    return orUnchecked('etcd-quota', `The size of ${title}`, findings);
  });
}

export function judgeSize(title: string, metrics: string): Finding[] {
  const valueOf = (metric: string) => samplesOf(metrics, metric)[0]?.value ?? 0;
  const size = valueOf('etcd_mvcc_db_total_size_in_bytes');
  const inUse = valueOf('etcd_mvcc_db_total_size_in_use_in_bytes');
  const quota = valueOf('etcd_server_quota_backend_bytes');
  const message = `The database of ${title} takes ${mebibytes(size)} of its quota of ${mebibytes(quota)}. At the quota, etcd refuses every write.`;
  const remedy =
    inUse < quota * NEARLY_FULL
      ? `Run \`etcdctl defrag\` on it first, which would leave about ${mebibytes(inUse)}.`
      : "Delete objects that are not needed, or raise etcd's --quota-backend-bytes, first.";
  return when(quota > 0 && size >= quota * NEARLY_FULL, warning('etcd-quota', message, remedy));
}
