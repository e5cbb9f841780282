import type { SpecOptions } from '../config/spec.ts';
import type { Runtime } from '../core/runtime.ts';
import { hexId } from '../etcd/view.ts';
import { nameOf } from '../gce/paths.ts';
import { planRemoval, type RemovalPlan } from '../masters/removal-plan.ts';
import { removeMachine } from '../masters/remove.ts';
import { combine } from '../preflight/impact.ts';
import { impactOfRemoval } from '../preflight/impact/masters.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import type { RemovalRecord } from '../state/masters.ts';

export interface RemoveOptions extends Pick<
  SpecOptions,
  'config' | 'state' | 'context' | 'drainTimeout' | 'waive'
> {
  vm: string;
}

export interface RemoveResult {
  /** False if an earlier run had already finished. */
  changed: boolean;
  vm: string;
  role: 'node' | 'master' | 'etcd';
  /** The ids of the etcd members that were seen to go, as etcdctl shows them. */
  members: string[];
  backup?: string;
}

/** Takes a node, a master or an etcd host out of the cluster, and deletes its VM. Run again, it resumes. */
export function remove(options: RemoveOptions, runtime: Runtime): Promise<RemoveResult> {
  const operation: Operation<RemovalPlan & Planned, void, RemoveResult> = {
    command: 'remove',
    resumes: ['removal'],
    async plan(cluster) {
      const plan = await planRemoval(cluster, options.vm);
      if (plan.removal.state !== 'removing') return { ...plan, impact: combine() };
      return { ...plan, impact: await impactOfRemoval(cluster, plan), question: question(plan.removal) };
    },
    apply: removeMachine,
    finish: (_, { removal: { role, members, backup }, question: asked }) => ({
      changed: asked !== undefined,
      vm: options.vm,
      role,
      members: members.map(({ id }) => hexId(id)),
      backup,
    }),
  };
  return runOperation(operation, options, runtime);
}

function question({ path, manager, members, dataDisk }: RemovalRecord): string {
  const steps = [
    members[0] && `remove etcd member ${hexId(members[0].id)}`,
    manager && `shrink ${nameOf(manager)}`,
    dataDisk && `delete ${nameOf(dataDisk)} once it is backed up`,
  ];
  return `delete ${nameOf(path)}, and ${steps.filter(Boolean).join(' and ')}?`;
}
