import pMap from 'p-map';
import { bootOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { sum, when } from '../../core/collections.ts';
import { MINUTE } from '../../core/duration.ts';
import { type Member, templateOf, zonesOf } from '../../gce/groups.ts';
import { type Right, TO_DRAIN } from '../../kube/rights.ts';
import { kubeletVersion } from '../../kube/types.ts';
import type { GroupTarget, NodePlan } from '../../nodes/types.ts';
import { compareVersions } from '../../release/version.ts';
import { type Impact, type NewMachines, newTemplates, type NodeDrain } from '../impact.ts';

// A drain, a deletion and a boot on Compute Engine, with some margin.
const TIME_PER_NODE = 5 * MINUTE;

export async function impactOfNodes(cluster: Cluster, plan?: NodePlan): Promise<Partial<Impact>> {
  if (!plan?.groups.length) return { findings: plan?.findings };
  const {
    kind,
    groups,
    stages,
    kubernetes: { nodes },
  } = plan;
  const resources = groups.map(({ group }) => ({ path: group.path, verb: 'update' }));
  // An abort only cleans up, and nothing that it could run into should keep it from starting.
  if (kind === 'abort') return { resources, rights: TO_DRAIN, runsHooks: true };

  const nodesOf = (members: Member[]) => members.flatMap(({ path }) => nodes.of(path) ?? []);
  const staged = stages.flatMap((stage) => stage.groups.map((one) => ({ ...stage, one })));
  const surging = staged
    .filter(
      ({ one, limits, settings }) =>
        settings.strategy === 'blue-green' || (limits.maxSurge > 0 && !one.noSurge),
    )
    .map(({ one }) => one);
  const drains = await pMap(staged, async ({ one, settings }) => {
    const surge = surging.includes(one) ? await surgeOf(cluster, one) : undefined;
    return nodesOf(one.outdated).map((node): NodeDrain => ({ node, role: 'node', surge, settings }));
  });
  const creates = groups.map((one) => machinesOf(one, one.outdated.length));
  const deletesNodes =
    surging.length > 0 ||
    groups.some(({ outdated }, at) =>
      nodesOf(outdated).some((node) => creates[at]?.boot.mustDeleteNode?.(node)),
    );
  const rounds = sum(
    stages,
    ({ groups: some, limits }) =>
      1 + Math.ceil(sum(some, ({ outdated }) => outdated.length) / (limits.maxSurge + limits.maxUnavailable)),
  );
  // Blue-green has a whole new set before any node is out.
  const outAtOnce = stages.map(({ groups: some, limits, settings }) =>
    settings.strategy === 'blue-green'
      ? 0
      : Math.min(
          limits.maxUnavailable,
          sum(some, ({ outdated }) => outdated.length),
        ),
  );
  return {
    nodes: plan,
    creates,
    drains: drains.flat(),
    maxUnavailable: Math.max(...outAtOnce),
    versions: groups.flatMap(({ group, target: { version: to }, outdated, record, resumed }) => {
      // Nodes that an unfinished upgrade moved up may come down again.
      const settled = nodesOf(outdated.filter((member) => !resumed || member.template === record.former));
      const from = settled
        .flatMap((node) => kubeletVersion(node) ?? [])
        .sort(compareVersions)
        .at(-1);
      return to
        ? {
            role: 'node',
            name: group.name,
            from,
            to,
            isRollback: kind === 'rollback',
            nodes: nodesOf(group.members),
          }
        : [];
    }),
    resources: [
      ...resources,
      ...newTemplates(groups.map(({ target }) => target)),
      ...surging.flatMap(({ group: { autoscaler } }) =>
        autoscaler ? { path: autoscaler.selfLink, verb: 'update' } : [],
      ),
    ],
    rights: [
      ...TO_DRAIN,
      'watch nodes',
      ...when<Right>(deletesNodes, 'delete nodes'),
      ...creates.flatMap(({ boot }) => boot.rights ?? []),
    ],
    durationMs: rounds * TIME_PER_NODE,
    runsHooks: true,
    findings: plan.findings,
  };
}

/** Templates that no group is given yet. */
export function impactOfTemplates(groupTargets: GroupTarget[]): Partial<Impact> {
  const targets = groupTargets.map(({ target }) => target);
  return {
    creates: groupTargets.map((groupTarget) => ({ ...machinesOf(groupTarget, 0), setsTemplate: false })),
    resources: newTemplates(targets),
    findings: targets.flatMap(({ findings }) => findings),
  };
}

function machinesOf({ group, target }: GroupTarget, count: number): NewMachines {
  const { properties } = target.body;
  return {
    name: target.body.name,
    zones: zonesOf(group.manager),
    count,
    properties,
    boot: bootOf(properties),
    replaces: group.template.properties,
    group: group.path,
    setsTemplate: templateOf(group.manager) !== target.path,
    isRendered: target.entries.length > 0,
  };
}

async function surgeOf(cluster: Cluster, one: GroupTarget): Promise<NodeDrain['surge']> {
  return { ...(await growthOf(cluster, one)), isInSameZone: zonesOf(one.group.manager).length < 2 };
}

/** How much larger a group's new machines are. */
export async function growthOf(cluster: Cluster, { group, target }: GroupTarget) {
  const [zone = ''] = zonesOf(group.manager);
  const [from, to] = await pMap([group.template, target.body], ({ properties }) =>
    cluster.machineType(zone, properties.machineType),
  );
  const more = (key: 'guestCpus' | 'memoryMb') => (from && to ? to[key] - from[key] : 0);
  return { cpus: more('guestCpus'), memoryMb: more('memoryMb') };
}
