import { unique } from '../../../core/collections.ts';
import { unlessEmpty } from '../../google/api.ts';
import { required } from '../../google/errors.ts';
import type { Collection, Request } from '../state.ts';
import type { TargetPool } from '../types.ts';

type Named = Request<{ instances?: { instance?: string }[] }>;

function linksIn({ compute, body }: Named): string[] {
  if (!body.instances) throw required('resource.instances');
  return body.instances.map(({ instance }) =>
    compute.store.link('instances', instance, 'resource.instances.instance'),
  );
}

/** A pool names its instances, which need not exist: a VM made again under its name is back in. */
export const targetPools: Collection<TargetPool> = {
  insert({ compute: { store }, scope, body }) {
    store.add('targetPools', scope, {
      ...body,
      instances: body.instances?.map((link) => store.link('instances', link, 'resource.instances')),
      healthChecks: body.healthChecks?.map(
        (link) => store.follow('httpHealthChecks', link, 'resource.healthChecks').selfLink,
      ),
    });
  },
  uses: ({ healthChecks: checks = [] }) => checks,
  changes: {
    AddInstance(request: Named, pool) {
      pool.instances = unique([...(pool.instances ?? []), ...linksIn(request)]);
    },
    RemoveInstance(request: Named, pool) {
      const leaving = linksIn(request);
      pool.instances = unlessEmpty(pool.instances?.filter((link) => !leaving.includes(link)));
    },
  },
};
