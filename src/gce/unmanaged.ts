import type { ComputeReader } from './compute.ts';
import { pathOf } from './paths.ts';

/** The paths of the VMs in an unmanaged instance group. Unlike other listings, this one needs a body. */
export async function instancesIn(compute: ComputeReader, group: string): Promise<string[]> {
  const listing = { method: 'listInstances', body: { instanceState: 'ALL' } };
  return (await compute.list<{ instance: string }>(group, listing)).map(({ instance }) => pathOf(instance));
}
