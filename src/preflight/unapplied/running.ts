import { addonsOf, withAddons } from '../../boot/addons.ts';
import { bootOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Group } from '../../cluster/groups.ts';
import { sum } from '../../core/collections.ts';
import { inGlobal } from '../../gce/paths.ts';
import type { InstanceProperties, InstanceTemplate } from '../../gce/types.ts';
import { ownSize } from '../../infrastructure/groups.ts';
import { TEMPLATE_LABEL } from '../../machine/body.ts';
import type { Subject } from '../../machine/user-metadata.ts';

/** The masters, or one pool, with what they run. */
export interface Running {
  subject: Subject;
  /** Its key in the file. */
  key: string;
  live: InstanceProperties;
  groups: Group[];
}

export async function observeRoles({ spec, compute, masters, existingGroups }: Cluster): Promise<Running[]> {
  const [[master], all] = await Promise.all([masters(), existingGroups()]);
  const label = master?.vm.labels?.[TEMPLATE_LABEL];
  // A VM does not say what its boot disk was made from.
  const template = label
    ? await compute.find<InstanceTemplate>(inGlobal(spec.project, 'instanceTemplates', label))
    : undefined;
  const ofMasters =
    (template && withAddons(template.properties, addonsOf(master?.vm ?? {}))) ??
    (bootOf(master?.vm ?? {}).record ? undefined : master?.vm);
  const pools = spec.nodePools.flatMap((pool): Running | [] => {
    const groups = all.filter((group) => group.pool === pool);
    const live = groups[0]?.template.properties;
    return live ? { subject: { role: 'node', pool }, key: `nodePools.${pool.name}`, live, groups } : [];
  });
  return ofMasters
    ? [{ subject: { role: 'master' }, key: 'masters', live: ofMasters, groups: [] }, ...pools]
    : pools;
}

export async function sizeOf({ journal }: Cluster, groups: Group[]): Promise<number> {
  const records = await journal();
  return sum(groups, ({ manager }) => ownSize(manager, records));
}
