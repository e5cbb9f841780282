import pMap from 'p-map';
import { bootOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Located, Master } from '../../cluster/masters.ts';
import { when } from '../../core/collections.ts';
import { MINUTE } from '../../core/duration.ts';
import { inGlobal, locate, nameOf } from '../../gce/paths.ts';
import type { VmBody } from '../../gce/types.ts';
import { podsOn } from '../../kube/pods.ts';
import type { Node } from '../../kube/types.ts';
import { dataDiskOf } from '../../machine/body.ts';
import type { MasterPlan } from '../../masters/assess.ts';
import type { RemovalPlan } from '../../masters/removal-plan.ts';
import type { RestorePlan } from '../../masters/restore-plan.ts';
import { addressesIn } from '../../masters/surroundings.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { minorOf } from '../../release/version.ts';
import type { Reader } from '../../session/session.ts';
import { isInKubernetes } from '../../state/masters.ts';
import { combine, type Impact, newTemplates, type NodeDrain, type ResourceChange } from '../impact.ts';

// A backup, a deletion and a boot, with some margin.
const TIME_PER_MASTER = 10 * MINUTE;

export async function impactOfMasters(cluster: Cluster, plan?: MasterPlan): Promise<Partial<Impact>> {
  if (!plan?.due.length) return { findings: plan?.findings, runsHooks: plan?.upgrade.withNodes };
  const { kind, due, plane, templates, reserve } = plan;
  const nodes = due.flatMap(({ master }) => plane.kubernetes?.nodes.of(master.path) ?? []);
  const replaced = impactOfReplacing(
    due.map(({ master, entry, body }) => ({ ...entry, master, body })),
    templates.length > 0,
    Boolean(plan.upload),
  );
  return combine(replaced, {
    masters: plan,
    drains: await pMap(nodes, (node) => drainOf(cluster, node, 'master')),
    versions: due.flatMap(({ master, entry: { formerVersion }, version: to }) => {
      if (!to) return [];
      // A stopped upgrade may have taken this master further than where it is now to go.
      const running = bootOf(master.vm).version;
      const from = running && minorOf(to) < minorOf(running) ? running : formerVersion;
      return { role: 'master', name: 'The masters', from, to, isRollback: kind === 'rollback', nodes: [] };
    }),
    resources: [
      ...newTemplates(templates.map(({ target }) => target)),
      ...diskSnapshots(plane.masters, !plane.open?.backup),
      ...reserve.map(({ name, addressType }) => ({
        path: `${addressesIn(cluster)}/${name}`,
        verb: 'create',
        quota: { STATIC_ADDRESSES: Number(addressType === 'EXTERNAL') },
      })),
    ],
    durationMs: due.length * TIME_PER_MASTER,
    runsHooks: plan.upgrade.withNodes,
    findings: plan.findings,
  });
}

/** A restore asks nothing of Kubernetes, which may be why it is needed. */
export function impactOfRestore(plan: RestorePlan): Impact {
  const { restore, masters, from } = plan;
  const targets = restore.masters.flatMap((target) =>
    masters.filter(({ path }) => path === target.path).map((master) => ({ ...target, master })),
  );
  const permissions = when(from === 'disks', 'compute.disks.delete', 'compute.snapshots.useReadOnly');
  return combine(impactOfReplacing(targets), {
    restore: plan,
    resources: diskSnapshots(masters, false),
    permissions,
  });
}

export async function impactOfRemoval(cluster: Cluster, plan: RemovalPlan): Promise<Impact> {
  const {
    removal: { path, role, manager, dataDisk, backup },
    masters,
    instance,
    node,
  } = plan;
  return combine({
    removal: plan,
    deletes: instance ? [instance] : [],
    drains: node
      ? [{ ...(await drainOf(cluster, node, role === 'node' ? role : 'master')), isPermanent: true }]
      : [],
    resizes: manager ? [manager] : [],
    resources: [
      manager ? { path: manager, verb: 'update' } : { path, verb: 'delete' },
      ...when(dataDisk, { path: dataDisk ?? '', verb: 'delete' }),
      ...when(role === 'master' && !backup, ...diskSnapshots(masters, true)),
    ],
    durationMs: node ? TIME_PER_MASTER : 0,
    runsHooks: role === 'node',
    ...(isInKubernetes(plan.removal) && { usesContext: true }),
  });
}

/** `countsQuota`: a recovery is not refused over the quota for its backup. */
export function diskSnapshots(masters: Located[], countsQuota: boolean): ResourceChange[] {
  return masters.flatMap(({ path, vm }) => [
    { path: dataDiskOf(vm)?.source ?? path, verb: 'createSnapshot' },
    {
      path: inGlobal(locate(path).project, 'snapshots', nameOf(path)),
      verb: 'create',
      quota: { SNAPSHOTS: Number(countsQuota) },
    },
  ]);
}

/** `isStaged`: they boot from a local build, which is not uploaded yet. */
function impactOfReplacing(
  targets: { master: Master; body: VmBody; former?: VmBody; groups: string[] }[],
  isRendered = false,
  isStaged = false,
): Partial<Impact> {
  const deletes = targets.flatMap(({ master }) => master.instance ?? []);
  const groups = targets.flatMap((target) => target.groups);
  return {
    creates: targets.map(({ master: { name, path, vm }, body, former = body }) => {
      const boot = bootOf(body);
      // With every VM gone already, there is nothing left to lose by trying.
      const downloads = isStaged || deletes.length === 0 ? undefined : boot.downloads;
      // A live VM does not say how large its boot disk is.
      const replaces = { ...vm, disks: former.disks };
      return {
        name,
        zones: [locate(path).zone ?? ''],
        count: 1,
        properties: body,
        boot: { ...boot, downloads },
        replaces,
        isRendered,
      };
    }),
    deletes,
    resources: [
      ...targets.map(({ master }) => ({ path: master.path, verb: 'delete' })),
      ...groups.map((path) => ({ path, verb: 'update' })),
    ],
    permissions: when(groups.length > 0, 'compute.instances.use'),
  };
}

async function drainOf({ kube }: Reader, node: Node, role: Role): Promise<NodeDrain> {
  return { node, role, isEmpty: (await podsOn(kube, node.metadata.name)).every((pod) => pod.stays) };
}
