import { memoize } from '../core/collections.ts';
import { type PodSummary, summarisePod } from '../kube/pods.ts';
import type { LabelSelector, Labels, Pod } from '../kube/types.ts';
import { titleOf } from './replicas.ts';

/** The pods that a rule is about, and the node label by whose values it counts them. */
export interface Term {
  labelSelector?: LabelSelector;
  topologyKey: string;
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
}

export interface SpreadConstraint extends Term {
  maxSkew: number;
  minDomains?: number;
  nodeAffinityPolicy?: string;
  nodeTaintsPolicy?: string;
}

interface HostPort {
  hostPort?: number;
  protocol?: string;
  hostIP?: string;
}

/** What a pod requires of the pods around it. Preferences are left out, since they never keep a pod Pending. */
export interface PodRules {
  hostPorts: HostPort[];
  affinity: Term[];
  antiAffinity: Term[];
  spread: SpreadConstraint[];
}

/** What a plan needs to know of a pod. The pods of one workload share its `workload` object. */
export interface PlannedPod extends PodSummary {
  rules?: PodRules;
  priority: number;
  preempts: boolean;
  /** It has scheduling gates, or a scheduler of its own. */
  isQueued: boolean;
}

/** One of Kubernetes' own controllers keeps a set number of such pods running, so it never ends by itself. */
export const isReplica = ({ owner = '' }: PodSummary) =>
  ['ReplicaSet', 'ReplicationController', 'StatefulSet'].includes(owner);

export const describeWorkload = ({ workload, id }: PlannedPod) =>
  workload ? titleOf(workload) : `Pod ${id}`;

const DEFAULT_SCHEDULER = 'default-scheduler';

type Required = { requiredDuringSchedulingIgnoredDuringExecution?: Term[] };

interface SchedulingSpec {
  affinity?: { podAffinity?: Required; podAntiAffinity?: Required };
  topologySpreadConstraints?: (SpreadConstraint & { whenUnsatisfiable: string; matchLabelKeys?: string[] })[];
  containers?: { ports?: HostPort[] }[];
  priority?: number;
  preemptionPolicy?: string;
  schedulingGates?: object[];
  schedulerName?: string;
}

/** Summarises pods. Those that are alike share their parts, which saves memory and lets the scheduler cache by them. */
export function podReader(): (pod: Pod) => PlannedPod {
  const parsed = memoize((json: string): unknown => JSON.parse(json));
  const shared = <T>(value: T) => (value === undefined ? value : (parsed(JSON.stringify(value)) as T));
  return (pod) => {
    const summary = summarisePod(pod);
    const spec = pod.spec as SchedulingSpec;
    return Object.assign(summary, {
      labels: shared(summary.labels),
      requests: shared(summary.requests),
      placement: shared(summary.placement),
      workload: shared(summary.workload),
      rules: shared(rulesOf(spec, summary)),
      priority: spec.priority ?? 0,
      preempts: spec.preemptionPolicy !== 'Never',
      isQueued:
        Boolean(spec.schedulingGates?.length) ||
        (spec.schedulerName ?? DEFAULT_SCHEDULER) !== DEFAULT_SCHEDULER,
    });
  };
}

function rulesOf(spec: SchedulingSpec, { namespace, labels = {} }: PodSummary): PodRules | undefined {
  const required = (rule?: Required) =>
    (rule?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) =>
      term.namespaces?.length || term.namespaceSelector ? term : { ...term, namespaces: [namespace] },
    );
  const rules = {
    hostPorts: (spec.containers ?? []).flatMap(({ ports = [] }) => ports.filter(({ hostPort }) => hostPort)),
    affinity: required(spec.affinity?.podAffinity),
    antiAffinity: required(spec.affinity?.podAntiAffinity),
    spread: (spec.topologySpreadConstraints ?? [])
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
      .map(({ labelSelector, matchLabelKeys = [], ...constraint }) => ({
        ...constraint,
        namespaces: [namespace],
        labelSelector: labelSelector && narrowed(labelSelector, matchLabelKeys, labels),
      })),
  };
  return Object.values(rules).some((list) => list.length > 0) ? rules : undefined;
}

function narrowed(selector: LabelSelector, keys: string[], labels: Labels): LabelSelector {
  const own = Object.entries(labels).filter(([key]) => keys.includes(key));
  return { ...selector, matchLabels: { ...selector.matchLabels, ...Object.fromEntries(own) } };
}

export function portsClash(a: HostPort, b: HostPort): boolean {
  const isAny = ({ hostIP }: HostPort) => !hostIP || hostIP === '0.0.0.0';
  return (
    a.hostPort === b.hostPort &&
    (a.protocol ?? 'TCP') === (b.protocol ?? 'TCP') &&
    (isAny(a) || isAny(b) || a.hostIP === b.hostIP)
  );
}
