import type { Finding } from '../../core/findings.ts';
import { isFinished, PODS, summarisePod } from '../../kube/pods.ts';
import { type Right, TO_DRAIN } from '../../kube/rights.ts';
import { checkBudgets } from '../../preflight/disruption-budgets.ts';
import { checkBarePods, checkEmptyDir, checkLocalVolumes } from '../../preflight/data-loss.ts';
import { observeWorkloads } from '../../workloads/workloads.ts';
import { checkKubeRights } from '../../preflight/permissions.ts';
import type { Session } from '../../session/session.ts';
import type { Check } from './facts.ts';

export const checkPods: Check = ({ session, survey, due }) =>
  survey.cluster
    ? checkPodsOn(
        session,
        due.flatMap(({ entry }) => entry.node ?? []),
      )
    : [];

/** What draining these Nodes would run into. `more` are rights that are needed besides. */
export async function checkPodsOn(session: Session, nodes: string[], more: Right[] = []): Promise<Finding[]> {
  const { kube } = session;
  const lists = await Promise.all(
    nodes.map((node) => kube.scan(PODS, summarisePod, { fieldSelector: `spec.nodeName=${node}` })),
  );
  const hasGuests = lists.some(({ items }) => items.some((pod) => !pod.stays));
  if (!hasGuests) return checkKubeRights(session, nodes.length > 0 ? ['patch nodes', ...more] : []);
  const workloads = await observeWorkloads(kube);
  const drained = nodes.map((node) => ({
    pods: workloads.podsOn.get(node)?.filter((pod) => !pod.stays && !isFinished(pod)) ?? [],
  }));
  // Only a node of a roll can be left for later.
  const spec = { ...session.spec, upgrade: { ...session.spec.upgrade, onBlocked: 'stop' as const } };
  const ofPods = [checkBudgets, checkBarePods, checkEmptyDir, checkLocalVolumes].flatMap((check) =>
    check({ workloads, drained, spec }),
  );
  return [...ofPods, ...(await checkKubeRights(session, [...TO_DRAIN, ...more]))];
}
