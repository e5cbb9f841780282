import pMap from 'p-map';
import { bootOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { type Member, zonesOf } from '../../gce/groups.ts';
import { nameOf } from '../../gce/paths.ts';
import type { Node } from '../../kube/types.ts';
import type { GroupPlan, Limits, NodePlan } from '../../nodes/types.ts';
import type { Impact } from '../impact.ts';
import { growthOf } from '../impact/nodes.ts';
import { NewNodes, readLabelManagers } from './new-nodes.ts';

/** A group, as a walk needs to know it. */
export interface RouteGroup {
  template: string;
  members: Node[];
  /** In order. */
  outdated: Node[];
  canSurge: boolean;
  surgeVms: number;
  /** Where it may put a surge VM. */
  zones: string[];
  /** Without these, the outdated nodes leave for good. */
  newNodes?: NewNodes;
}

/** Groups that share one window. */
export interface RouteStage {
  groups: RouteGroup[];
  limits: Limits;
  isBlueGreen: boolean;
}

export interface Route {
  stages: RouteStage[];
  downElsewhere: number;
}

/** The way that a run takes through the workers: those that it rolls, and then those that it removes. */
export async function routeOf({ nodes: plan, drains }: Impact, cluster: Cluster): Promise<Route> {
  const leaving = drains.flatMap(({ node, role, isPermanent }) =>
    role === 'node' && isPermanent ? node : [],
  );
  const rolling = plan ? await stagesOf(plan, cluster) : [];
  return { stages: [...rolling, removalOf(leaving)], downElsewhere: plan?.downElsewhere.length ?? 0 };
}

function stagesOf(plan: NodePlan, cluster: Cluster): Promise<RouteStage[]> {
  const { kubernetes } = plan;
  const nodesOf = (members: Member[]) => members.flatMap(({ path }) => kubernetes.nodes.of(path) ?? []);
  const groupOf = async (one: GroupPlan): Promise<RouteGroup> => {
    const { group, target, record, noSurge } = one;
    const outdated = nodesOf(one.outdated);
    const boot = bootOf(target.body.properties);
    const change = {
      before: bootOf(group.template.properties).registration,
      after: boot.registration,
      machineType: nameOf(target.body.properties.machineType),
      growth: await growthOf(cluster, one),
      deletesNode: (node: Node) => boot.mustDeleteNode?.(node) ?? false,
    };
    return {
      template: target.path,
      members: nodesOf(group.members),
      outdated,
      canSurge: !noSurge && outdated.length > 0,
      surgeVms: record.surge?.spares ?? 0,
      zones: zonesOf(group.manager),
      newNodes: new NewNodes(outdated, change, await readLabelManagers(cluster.kube, outdated)),
    };
  };
  return pMap(plan.stages, async ({ groups, limits, settings }) => ({
    groups: await pMap(groups, groupOf),
    limits,
    isBlueGreen: settings.strategy === 'blue-green',
  }));
}

/** Nodes that leave for good are like the last of a roll, which its surge has made up for. */
function removalOf(nodes: Node[]): RouteStage {
  const group = {
    template: '',
    members: nodes,
    outdated: nodes,
    canSurge: false,
    surgeVms: nodes.length,
    zones: [],
  };
  const limits = { maxSurge: 0, maxUnavailable: 1 };
  return { groups: [group], limits, isBlueGreen: false };
}
