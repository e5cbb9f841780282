import type { BootChange } from '../boot/types.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { InstanceProperties } from '../gce/types.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { propertiesOf } from './body.ts';
import { digestOf, isSameButForAddons } from './properties.ts';

/**
 * Newer built-in scripts are taken by a machine that is replaced anyway. They are no reason to replace one,
 * nor to leave the target that a stopped run recorded.
 */
export async function chooseScripts<Draft extends { properties: InstanceProperties }>(
  { cluster, force }: { cluster: Cluster; force?: boolean },
  live: InstanceProperties,
  { values, keepingScripts }: BootChange,
  draftWith: (values: MetadataValue[]) => Promise<Draft>,
): Promise<Draft> {
  const newest = await draftWith(values);
  if (force || !keepingScripts) return newest;
  const recorded = await recordedTargets(cluster);
  if (recorded.includes(digestOf(newest.properties))) return newest;
  const kept = await draftWith(keepingScripts);
  return isSameButForAddons(live, kept.properties) || recorded.includes(digestOf(kept.properties))
    ? kept
    : newest;
}

/** The digests of what a stopped upgrade is to give the groups and the masters. */
async function recordedTargets(cluster: Cluster): Promise<string[]> {
  const [journal, record] = [await cluster.journal(), await cluster.masterRecord()];
  const { state, masters = [] } = record.content.upgrade ?? {};
  return [
    ...Object.values(journal.content.upgrade?.targets ?? {}),
    ...(state === 'rolling' ? masters : []).map(({ target }) => digestOf(propertiesOf(target))),
  ];
}
