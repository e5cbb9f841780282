import pMap from 'p-map';
import { type Cluster, observe } from '../cluster/cluster.ts';
import { applyAddons } from '../components/addons.ts';
import type { Spec } from '../config/spec.ts';
import { sum, when } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { counted, listed } from '../core/words.ts';
import { templateOf } from '../gce/groups.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { type MastersOutcome, rollMasters } from '../masters/roll.ts';
import type { NodesOutcome } from '../nodes/roll.ts';
import { type NodesRolled, nothingRolled, rollNodes } from '../nodes/run.ts';
import type { NodePlan } from '../nodes/types.ts';
import { combine } from '../preflight/impact.ts';
import { impactOfAddons } from '../preflight/impact/components.ts';
import { impactOfMasters } from '../preflight/impact/masters.ts';
import { impactOfNodes } from '../preflight/impact/nodes.ts';
import { compareVersions } from '../release/version.ts';
import type { CheckLater } from '../run/later-parts.ts';
import type { Planned } from '../run/runner.ts';
import { closeUpgrade, type Roles } from '../run/stored-spec.ts';
import type { LockedRun, Session } from '../session/session.ts';
import { describePlan, type Plan, type RollParts } from './roll-plan.ts';

// What `upgrade`, `rollback` and `abort` share.

/** What a run was seen to do. A failure is an error instead. */
export interface RollResult {
  /** `partial`: some nodes were deferred, or are not Ready. `paused`: it stopped where it was asked to. */
  status: 'done' | 'partial' | 'paused';
  paused?: { reason: string };
  /** False if there was nothing to do. */
  changed: boolean;
  plan: Plan;
  masters: MastersOutcome;
  nodes: NodesOutcome;
  elapsedMs: number;
}

export interface RunOptions {
  /** Called with the plan, before it is refused or confirmed. */
  onPlan?: (plan: Plan) => void;
}

export interface PlannedRoll extends Planned, RollParts {
  /** In place of `nodes`, where those cannot be judged before the masters are back. */
  nodesLater?: (cluster: Cluster) => Promise<NodePlan>;
}

export type Rolled = Pick<RollResult, 'masters' | 'nodes' | 'paused'> & { isPartial?: boolean };

/** No kubelet may be newer than the masters, so on the way down the nodes go first. */
function areNodesFirst({ masters }: RollParts): boolean {
  const [{ formerVersion: former, version: target } = {}] = masters?.upgrade.masters ?? [];
  const order = former && target ? compareVersions(target, former) : 0;
  return masters?.kind === 'rollback' ? order >= 0 : order < 0;
}

/** The impact and the question of these parts, in the order in which they are rolled. */
export async function planRoll(
  cluster: Cluster,
  parts: Omit<PlannedRoll, keyof Planned>,
  findings: Finding[] = [],
): Promise<PlannedRoll> {
  const { masters, addons, nodes, nodesLater } = parts;
  const impacts = await Promise.all([impactOfMasters(cluster, masters), impactOfNodes(cluster, nodes)]);
  const impact = combine(
    { findings },
    impactOfAddons(addons),
    ...(areNodesFirst(parts) ? impacts.reverse() : impacts),
  );
  const groups = nodes?.groups ?? [];
  const counts = { master: masters?.due.length ?? 0, node: sum(groups, ({ outdated }) => outdated.length) };
  const machines = Object.entries(counts).flatMap(([role, count]) => (count > 0 ? counted(count, role) : []));
  const then = nodesLater ? `, then ${masters?.kind === 'rollback' ? 'roll back' : 'upgrade'} the nodes` : '';
  const action =
    machines.length > 0
      ? `replace ${listed(machines)}`
      : masters
        ? `finish the ${masters.kind}`
        : `change ${counted(groups.length, 'group')}`;
  const asked = [
    ...when(addons, `apply ${counted(addons?.addons.length ?? 0, 'add-on')}`),
    ...when(masters ?? groups.length > 0, action + then),
  ];
  const question = asked.length > 0 ? `${asked.join(', and ')}?` : undefined;
  return { ...parts, impact, question };
}

export const rolesOf = ({ masters, nodes }: RollParts): Roles => ({
  masters: masters !== undefined,
  pools: nodes?.groups.map(({ group }) => group.pool.name) ?? [],
});

interface Rolling {
  /** Records each part once it is done. */
  store: (run: LockedRun, roles: Roles) => Promise<void>;
  show: (spec: Spec, parts: RollParts, findings: Finding[]) => void;
  checkLater: CheckLater;
}

/** Nodes that could not be planned before now are shown as a plan of their own. */
async function nodesToRoll(run: LockedRun, parts: PlannedRoll, { show, checkLater }: Rolling) {
  if (!parts.nodesLater) return parts.nodes;
  const cluster = observe(run);
  const nodes = await parts.nodesLater(cluster);
  const impact = combine(await impactOfNodes(cluster, nodes));
  await checkLater(cluster, impact, {
    show: (findings) => show(run.spec, { version: parts.version, nodes }, findings),
  });
  return nodes;
}

/** Rolls the masters and the nodes. */
export async function rollBoth(run: LockedRun, parts: PlannedRoll, rolling: Rolling): Promise<Rolled> {
  const { store } = rolling;
  const pausing = (reason?: string) => reason && { paused: { reason } };
  const rollTheMasters = async () => {
    const { paused, ...masters } = await rollMasters(run, parts.masters);
    if (parts.masters && !paused) await store(run, rolesOf({ masters: parts.masters }));
    return { masters, ...pausing(paused) };
  };
  if (parts.addons) await applyAddons(run, parts.addons);
  const first = areNodesFirst(parts) && !parts.nodesLater ? undefined : await rollTheMasters();
  if (first?.paused) return { ...first, nodes: nothingRolled() };
  const plan = await nodesToRoll(run, parts, rolling);
  const { paused, ...nodes }: NodesRolled = plan ? await rollNodes(run, plan) : nothingRolled();
  // A node that is left still needs the masters that it has.
  if (paused || nodes.deferred.length > 0)
    return { masters: { replaced: [] }, ...first, nodes, ...pausing(paused) };
  if (plan?.groups.length) await store(run, rolesOf({ nodes: plan }));
  const last = first ?? (await rollTheMasters());
  if (parts.masters?.kind === 'upgrade' && plan?.groups.length === 0) {
    // Or the next upgrade of nodes would be taken for the rest of this one, and be rolled back with it.
    parts.masters.upgrade.withNodes = false;
    await parts.masters.plane.record.save(run.store);
  }
  await closeUpgrade(run);
  return { ...last, nodes };
}

/** The parts of an Operation that show a roll's plan, test that it holds, and give its result. */
export function rollOperation({ onPlan }: RunOptions, { clock }: Runtime) {
  const started = clock.now();
  const shown: Plan[] = [];
  return {
    show: (spec: Spec, parts: RollParts, findings: Finding[]): void => {
      shown.push(describePlan(spec, parts, findings));
      onPlan?.(shown.at(-1) as Plan);
    },
    async refresh<Plan extends RollParts>({ compute }: Cluster, plan: Plan): Promise<Plan | undefined> {
      const essence = (manager: InstanceGroupManager) =>
        JSON.stringify([templateOf(manager), manager.updatePolicy, manager.status?.autoscaler]);
      const holds = await pMap(
        plan.nodes?.groups ?? [],
        async ({ group }) => essence(await compute.get(group.path)) === essence(group.manager),
      );
      return holds.includes(false) ? undefined : plan;
    },
    finish(_: Session, parts: RollParts, rolled?: Rolled): RollResult {
      const {
        masters = { replaced: [] },
        nodes = nothingRolled(parts.nodes),
        isPartial,
        paused,
      } = rolled ?? {};
      const plan = {
        ...(shown.at(-1) as Plan),
        masters: shown[0]?.masters,
        addons: shown[0]?.addons,
        templates: shown.flatMap(({ templates }) => templates),
      };
      const isWhole = !isPartial && !nodes.unhealthy && nodes.deferred.length + nodes.down.length === 0;
      return {
        status: paused ? 'paused' : isWhole ? 'done' : 'partial',
        ...(paused && { paused }),
        changed: rolled !== undefined,
        plan,
        masters,
        nodes,
        elapsedMs: clock.now() - started,
      };
    },
  };
}
