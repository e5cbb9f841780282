import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import { wouldUndo } from '../cluster/unfinished.ts';
import { timestamp } from '../core/clock.ts';
import { failure } from '../core/errors.ts';
import { errorsIn } from '../core/findings.ts';
import { type Member, templateOf } from '../gce/groups.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { isFinished } from '../kube/pods.ts';
import { isReady } from '../kube/types.ts';
import type { Drafting, Target } from '../machine/draft.ts';
import { digestOf } from '../machine/properties.ts';
import type { GroupRecord } from '../state/journal.ts';
import { isUnfinished } from '../state/progress.ts';
import { nodesBehind } from './behind.ts';
import { resolveLimits } from './limits.ts';
import { remainingWork } from './progress.ts';
import { runningVersion, upgradeRecord } from './record.ts';
import { planStages } from './stages.ts';
import { isOpen, type NodeSnapshot, observeNodes } from './snapshot.ts';
import { draftTarget, ownTemplate, targetAsIs, targetEach } from './targets.ts';
import type { GroupPlan, GroupTarget, NodePlan } from './types.ts';

export interface NodeScope {
  /** The names of pools or groups. Default: all. */
  pools?: string[];
  /** Roll onto the template that each group already names, and make or delete none. */
  toGroupTemplate?: boolean;
  /** Replace machines that are up to date, too. */
  force?: boolean;
}

/** `isDeliberate`: the command line or a variable says where to go, rather than a file that may lag behind. */
export async function planNodeUpgrade(
  drafting: Drafting,
  scope: NodeScope,
  isDeliberate: boolean,
): Promise<NodePlan> {
  const { cluster } = drafting;
  const snapshot = await observeNodes(cluster, scope.pools);
  const { nodes } = snapshot.kubernetes;
  const groupTargets = await targetEach(snapshot.groups, async (group) =>
    scope.toGroupTemplate
      ? ownTemplate(group, drafting.version)
      : targetOf(drafting, snapshot, group, isDeliberate),
  );
  const startedAt = [...snapshot.known.values()].find(isUnfinished)?.startedAt ?? timestamp(cluster.clock);
  const plans = groupTargets.map((groupTarget) =>
    planGroup(
      snapshot,
      groupTarget,
      upgradeRecord(groupTarget, snapshot.known.get(groupTarget.group), nodes, startedAt, scope.force),
    ),
  );
  const outline = {
    kind: 'upgrade',
    groupTargets,
    groups: plans.filter(hasWork),
    managesTemplates: !scope.toGroupTemplate,
  } as const;
  const plan = await withLimits(cluster, snapshot, outline);
  if (plan.groups.length > 0 || drafting.version) return plan;
  return { ...plan, findings: [...plan.findings, ...nodesBehind(plan)] };
}

/** A stopped upgrade goes on to the target that it recorded, unless this run clearly asks for another. */
async function targetOf(
  drafting: Drafting,
  snapshot: NodeSnapshot,
  group: Group,
  isDeliberate: boolean,
): Promise<Target> {
  const { cluster, isBare } = drafting;
  const { nodes } = snapshot.kubernetes;
  const known = snapshot.known.get(group);
  const open = known?.state === 'rolling' ? known : undefined;
  const { upgrade } = snapshot.journal.content;
  const intent = upgrade?.targets[group.path] === undefined ? undefined : upgrade;
  const recorded = open && isBare && (await cluster.compute.find<InstanceTemplate>(open.target));
  if (recorded) return targetAsIs(recorded, intent?.version);

  // A group in mid-upgrade has nodes of two versions. Those of its own template count.
  const running = runningVersion(group, nodes, templateOf(group.manager)) ?? runningVersion(group, nodes);
  // A cluster file may name no version, or still name the one that the upgrade is leaving.
  const isLagging =
    !drafting.version || (!isDeliberate && drafting.version === (open?.formerVersion ?? running));
  const version = isLagging ? (intent?.version ?? drafting.version) : drafting.version;
  const target = await draftTarget({ ...drafting, version }, group, running);

  const digest = intent?.targets[group.path];
  const isOffTarget = digest && digest !== digestOf(target.body.properties);
  if (isBare && isOffTarget) {
    const message = `The stopped upgrade was to give ${group.name} settings or scripts that are not stored.`;
    throw failure(
      'needs-file',
      message,
      'Run it again with the cluster file and the flags that it was begun with.',
    );
  }
  const hasMoved = [...snapshot.known].some(
    ([{ members }, record]) =>
      isUnfinished(record) && members.some(({ template }) => template === record?.target),
  );
  const isDiverted = open ? hasMoved && target.path !== open.target : intent?.masters && isOffTarget;
  if (isDiverted && !isDeliberate && (isLagging || version === intent?.version)) {
    // A file that was edited since, to fix the upgrade, asks for something of the former template too.
    const template = open ? await cluster.compute.find<InstanceTemplate>(open.former) : group.template;
    const asItWas =
      template && (await draftTarget({ ...drafting, version: undefined }, { ...group, template }, running));
    if (asItWas?.path === (open?.former ?? templateOf(group.manager))) throw wouldUndo(group.name);
  }
  return target;
}

function hasWork({ group, target, outdated, arriving, resumed, record }: GroupPlan): boolean {
  // A VM on its way must not reopen a finished upgrade, or a rollback of this run would undo that one too.
  const isArriving = arriving.length > 0 && record.former === target.path;
  return resumed || isArriving || outdated.length > 0 || templateOf(group.manager) !== target.path;
}

export function planGroup(
  snapshot: NodeSnapshot,
  { group, target }: GroupTarget,
  record: GroupRecord,
): GroupPlan {
  const remaining = remainingWork(group.members, snapshot.kubernetes.nodes, target, record);
  record.total ??= remaining.outdated.length;
  return { group, target, record, resumed: isOpen(snapshot, group), ...remaining };
}

/** Puts the groups in stages, each with its limits. */
export async function withLimits(
  cluster: Cluster,
  { journal, kubernetes }: NodeSnapshot,
  outline: Pick<NodePlan, 'kind' | 'groupTargets' | 'groups' | 'managesTemplates'>,
): Promise<NodePlan> {
  const ordered = await protectedLast(cluster, kubernetes, outline.groups);
  const { stages, findings } = await planStages(cluster, outline.kind, ordered);
  const groups = stages.flatMap((stage) => stage.groups);
  const limits = stages[0]?.limits ?? resolveLimits(cluster.spec.upgrade, 1);
  const idle = outline.groupTargets.filter(
    (groupTarget) => !groups.some(({ group }) => group === groupTarget.group),
  );
  const downElsewhere = idle
    .flatMap(({ group }) => group.members)
    .filter(({ path }) => !isReady(kubernetes.nodes.of(path)));
  // A draft that came out as the live template can still have failed, and then says nothing of what is due.
  const ofDrafts = outline.groupTargets.flatMap(({ target }) => target.findings);
  return {
    ...outline,
    groups,
    stages,
    limits,
    downElsewhere,
    journal,
    kubernetes,
    findings: [...(groups.length > 0 ? ofDrafts : errorsIn(ofDrafts)), ...findings],
  };
}

/** A pod that is annotated as not to be evicted gets the most time to finish: its node and its group go last. */
async function protectedLast(
  cluster: Cluster,
  { nodes }: KubernetesView,
  plans: GroupPlan[],
): Promise<GroupPlan[]> {
  if (plans.every(({ outdated }) => outdated.length === 0)) return plans;
  const { podsOn } = await cluster.workloads();
  const isProtected = ({ path }: Member) =>
    podsOn
      .get(nodes.of(path)?.metadata.name ?? '')
      ?.some((pod) => pod.doNotEvict && !pod.stays && !isFinished(pod));
  return plans
    .map((plan) => {
      const last = plan.outdated.filter(isProtected).map(({ name }) => name);
      return { ...plan, last, ...remainingWork(plan.group.members, nodes, plan.target, plan.record, last) };
    })
    .sort((a, b) => Math.sign(a.last.length) - Math.sign(b.last.length));
}
