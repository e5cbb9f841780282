import { uniqueBy } from '../core/collections.ts';
import { orFailure } from '../core/errors.ts';
import { type Finding, notice } from '../core/findings.ts';
import { nameOf } from '../gce/paths.ts';
import { bootDiskOf, type InstanceProperties } from '../gce/types.ts';
import { changedImage } from '../machine/image.ts';
import type { Reader } from '../session/session.ts';
import { findEach } from './impact.ts';

const imageOf = (vm: InstanceProperties) => nameOf(bootDiskOf(vm)?.sourceImage ?? '');

/** An upgrade keeps the OS image, so nothing else would tell that its family has moved on. */
export function newerImages(reader: Reader, machines: InstanceProperties[]): Promise<Finding[]> {
  return findEach(uniqueBy(machines, imageOf), async (vm): Promise<Finding[]> => {
    const newest = await orFailure(changedImage(reader, vm, undefined, true));
    if (typeof newest !== 'string') return [];
    const message = `The OS image stays at ${imageOf(vm)}, though its family now has ${nameOf(newest)}.`;
    const remedy = 'To take it, pass --refresh-image, or change `image` if cluster.yaml names that one.';
    return [notice('newer-image', message, remedy)];
  });
}
