import { sum, unique } from '../core/collections.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import { zonesOf } from '../gce/groups.ts';
import { isFinished } from '../kube/pods.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { compareVersions } from '../release/version.ts';
import type { Drained } from '../preflight/impact.ts';
import { checkNodeRoll } from '../preflight/registry.ts';
import { checkDownloads } from '../boot/downloads.ts';
import { type ClusterView, isMasterNode } from '../cluster/kubernetes.ts';
import { observeExpiries } from '../kube/expiries.ts';
import { machineKey, observeProject } from '../cluster/project.ts';
import { observeWorkloads, type Workloads } from '../workloads/workloads.ts';
import type { Session } from '../session/session.ts';
import { resolveLimits } from './limits.ts';
import { checkMayRoll } from './rights.ts';
import { fitSurge } from './surge.ts';
import type { GroupPlan, NodePlan } from './types.ts';

type Outline = Omit<NodePlan, 'downElsewhere' | 'limits' | 'findings'>;

/** Observes what the checks need, settles the limits, and runs the checks. `masterVersion` is the masters' target, if they go first. */
export async function assess(
  session: Session,
  outline: Outline,
  cluster: ClusterView,
  masterVersion?: string,
): Promise<NodePlan> {
  const { spec, kube, clock } = session;
  const size = sum(outline.groups, ({ group, record }) => group.members.length - (record.surge?.spares ?? 0));
  const wanted = resolveLimits(spec.upgrade, size);
  const targets = unique(outline.groups.map(({ target }) => target));
  const idle = outline.aims.filter((aim) => !outline.groups.some(({ group }) => group === aim.group));
  const downElsewhere = idle
    .flatMap(({ group }) => group.members)
    .filter(({ path }) => !isReady(cluster.nodes.of(path)));
  // A draft that came out as the live template can still have failed, and then says nothing of what is due.
  const ofDrafts = unique(outline.aims.map(({ target }) => target)).flatMap(({ findings }) => findings);
  if (targets.length === 0)
    return { ...outline, downElsewhere, limits: wanted, findings: errorsIn(ofDrafts) };

  const [workloads, project, expiries, ofRights, ofDownloads] = await Promise.all([
    observeWorkloads(kube),
    observeProject(session, outline.groups.flatMap(machinesOf)),
    observeExpiries(kube, cluster.access, targets),
    checkMayRoll(session, outline.groups, wanted),
    checkTargets(session, outline.groups),
  ]);
  const { groups, limits, findings: ofSurge } = fitSurge(outline.groups, wanted, project, spec.upgrade.waive);
  const ofChecks = checkNodeRoll({
    kind: outline.kind,
    groups,
    downElsewhere,
    limits,
    spec,
    now: clock.now(),
    cluster,
    masterVersion: masterVersion ?? oldestMaster(cluster, spec.name),
    workloads,
    drained: groups.flatMap((plan) => drainedOf(plan, cluster, workloads)),
    project,
    expiries,
  });
  return {
    ...outline,
    groups,
    downElsewhere,
    limits,
    findings: [...ofDrafts, ...ofDownloads, ...ofChecks, ...ofRights, ...ofSurge],
  };
}

function machinesOf({ group, target }: GroupPlan): string[] {
  return zonesOf(group.manager).flatMap((zone) =>
    [group.template, target.body].map(({ properties }) => machineKey(zone, properties)),
  );
}

async function checkTargets(session: Session, groups: GroupPlan[]): Promise<Finding[]> {
  const targets = unique(groups.filter(({ outdated }) => outdated.length > 0).map(({ target }) => target));
  const checks = targets.map(({ body, entries }) =>
    checkDownloads(session, body.properties, { isDrafted: entries.length > 0 }),
  );
  return (await Promise.all(checks)).flat();
}

/** Behind a load balancer, the server that answered may not be the oldest. */
function oldestMaster({ version, nodes }: ClusterView, cluster: string): string {
  const masters = nodes.all().filter((node) => isMasterNode(node, cluster));
  const others = masters.length > 1 ? masters.flatMap((node) => kubeletVersion(node) ?? []) : [];
  return others.reduce((oldest, other) => (compareVersions(other, oldest) < 0 ? other : oldest), version);
}

function drainedOf(plan: GroupPlan, { nodes }: ClusterView, { podsOn }: Workloads): Drained[] {
  return plan.outdated.flatMap(({ path }) => {
    const node = nodes.of(path);
    const pods = podsOn.get(node?.metadata.name)?.filter((pod) => !pod.stays && !isFinished(pod)) ?? [];
    return node ? { plan, node, pods } : [];
  });
}
