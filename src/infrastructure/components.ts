import type { Cluster } from '../cluster/cluster.ts';
import type { Wish } from '../components/plan.ts';
import { once } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { hasApi } from '../kube/nodes.ts';
import { autoscaledGroups } from './groups.ts';
import { type CreatePlan, isReachable } from './plan.ts';

/** What the components have to know of the cluster that this plan makes. */
export function surroundingsOf(cluster: Cluster, plan: CreatePlan): Wish {
  const { layout, access, pools, version, live, isExact } = plan;
  // `up` may be run with another cluster's context, and uses its own only later.
  const answers = async () => (await hasApi(cluster.kube)) && (await cluster.kubernetes());
  return {
    network: layout.network,
    subnet: layout.subnet,
    groups: autoscaledGroups(cluster.spec),
    machineTypes: pools.map(({ wanted }) => wanted.machineType),
    emails: { ...access.emails, unmade: access.accounts.map(({ email }) => email) },
    version,
    record: live?.record,
    isExact,
    isServing: once(async () => {
      const answer = isReachable(plan) && (await orFailure(answers()));
      return answer !== false && !(answer instanceof KuberollError);
    }),
  };
}
