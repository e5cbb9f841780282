import type { Spec } from '../../config/spec.ts';
import { unique } from '../../core/collections.ts';
import { failure } from '../../core/errors.ts';
import { listed } from '../../core/words.ts';
import { locate } from '../../gce/paths.ts';
import type { Resource } from '../../gce/types.ts';
import { ofKind } from '../inventory.ts';
import type { Kept } from './kept.ts';

const zoneOf = ({ selfLink }: Resource) => locate(selfLink).zone;

/**
 * People run the original kube-down to drop one zone of a cluster. This is that zone's part, or
 * `undefined` if no machine is anywhere else.
 */
export function zonePart({ name: cluster, zone }: Spec, resources: Resource[]) {
  const machines = [...ofKind(resources, 'instances'), ...ofKind(resources, 'instanceGroupManagers')];
  const elsewhere = machines.filter((machine) => (zoneOf(machine) ?? zone) !== zone);
  if (elsewhere.length === 0) return undefined;

  const toDelete = resources.filter((resource) => zoneOf(resource) === zone);
  const masterIn = (some: Resource[]) =>
    ofKind(some, 'instances').find(({ name }) => name.startsWith(`${cluster}-master`));
  const master = masterIn(toDelete)?.name;
  if (master && masterIn(elsewhere)) {
    throw failure(
      'other-masters',
      `${master} is one of several masters, and etcd would miss it.`,
      `Take it out first with \`kuberoll remove ${master}\`, or delete all zones with \`kuberoll down\`.`,
    );
  }
  const why = `the cluster lives on in ${listed(unique(elsewhere.flatMap((machine) => zoneOf(machine) ?? [])))}`;
  const kept = resources
    .filter((resource) => !toDelete.includes(resource))
    .map((resource): Kept => [resource, why]);
  return { toDelete, kept };
}
