import type { Spec } from '../config/spec.ts';
import type { Finding } from '../core/findings.ts';
import type { PodSummary } from '../kube/pods.ts';
import type { Node } from '../kube/types.ts';
import type { GroupPlan, NodePlan } from '../nodes/types.ts';
import type { ClusterView } from '../cluster/kubernetes.ts';
import type { Expiry } from '../kube/expiries.ts';
import type { ProjectView } from '../cluster/project.ts';
import type { Workloads } from '../workloads/workloads.ts';

/** A Node that the roll will drain. */
export interface Drained {
  plan: GroupPlan;
  node: Node;
  /** Those that will be evicted from it. */
  pods: PodSummary[];
}

/** Everything that the checks may look at. */
export interface Facts extends Pick<NodePlan, 'kind' | 'groups' | 'downElsewhere' | 'limits'> {
  spec: Spec;
  now: number;
  cluster: ClusterView;
  /** The oldest API server, as it will be when the nodes are rolled. */
  masterVersion: string;
  workloads: Workloads;
  drained: Drained[];
  project: ProjectView;
  expiries: Expiry[];
}

export type Check = (facts: Facts) => Finding[];

/** A check that needs only the pods to be evicted, so that it serves masters too. */
export type PodCheck = (
  facts: Pick<Facts, 'workloads' | 'spec'> & { drained: Pick<Drained, 'pods'>[] },
) => Finding[];

/** A run that mends a failed one must not be refused over the damage. */
export const isMending = ({ kind, groups }: Facts) =>
  kind !== 'upgrade' || groups.some((plan) => plan.resumed);
