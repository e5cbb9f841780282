import { mergePatch } from '../../google/api.ts';
import { badRequest, invalid, required } from '../../google/errors.ts';
import { inUse } from '../rules.ts';
import type { Collection, Group, Request } from '../state.ts';
import type { Autoscaler } from '../types.ts';
import { autoscalerOf, groupOf, isStateful, rebalance } from './sizing.ts';

function checkPolicy(
  group: Group,
  { mode, minNumReplicas = 1, maxNumReplicas }: Autoscaler['autoscalingPolicy'],
) {
  const field = 'resource.autoscalingPolicy.maxNumReplicas';
  if (maxNumReplicas === undefined) throw required(field);
  if (maxNumReplicas < minNumReplicas) throw invalid(field, maxNumReplicas, 'Must not be below the minimum.');
  if (mode !== 'OFF' && isStateful(group)) throw badRequest('A stateful group cannot be autoscaled.');
}

function change(how: 'patch' | 'replace') {
  return ({ compute, body }: Request<Partial<Autoscaler>>, autoscaler: Autoscaler): void => {
    const group = groupOf(compute, { selfLink: autoscaler.target });
    const base = how === 'patch' ? autoscaler.autoscalingPolicy : { mode: 'ON' };
    const policy = mergePatch(base, body.autoscalingPolicy ?? {});
    checkPolicy(group, policy);
    autoscaler.autoscalingPolicy = policy;
    autoscaler.description = body.description ?? autoscaler.description;
    rebalance(compute, group);
  };
}

/** There is no load here, so an autoscaler only keeps its group within bounds. */
export const autoscalers = {
  insert({ compute, scope, body }) {
    const group = groupOf(
      compute,
      compute.store.follow('instanceGroupManagers', body.target, 'resource.target'),
    );
    const target = group.manager.selfLink;
    const other = autoscalerOf(compute, group);
    if (other) throw inUse(target, other.selfLink);
    const autoscalingPolicy = { mode: 'ON', ...body.autoscalingPolicy };
    checkPolicy(group, autoscalingPolicy);
    compute.store.add('autoscalers', scope, { ...body, target, autoscalingPolicy, status: 'ACTIVE' });
    rebalance(compute, group);
  },
  uses: ({ target }) => [target],
  changes: { Patch: change('patch'), Update: change('replace') },
} satisfies Collection<Autoscaler>;
