import { addonIn } from '../boot/addons.ts';
import { bootOf } from '../boot/boot.ts';
import { featuresOf } from '../boot/new-cluster.ts';
import { leftoverKeys, withRecord } from '../boot/restate.ts';
import { memoize, once } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { liveMetadata, withMetadata } from '../gce/metadata.ts';
import { nameOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import type { Drafting } from '../machine/draft.ts';
import type { UserMetadata } from '../machine/user-metadata.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { endpointsOf } from './endpoints.ts';
import { Inventory } from './inventory.ts';
import { isPrivateVm, masterCountFor } from './layout.ts';
import { propertiesInFile } from './roles.ts';

interface Restating {
  userMetadata: UserMetadata;
  /** Whether the add-ons and components that the file no longer names go too. */
  prune?: boolean;
  /** Their objects are yet to be pruned, and only the masters' metadata tells which they are. */
  keepsAddons?: boolean;
  /** For a plan that is only shown, before the addresses of two more masters are reserved. */
  isPreview?: boolean;
}

/**
 * An upgrade keeps whatever the file does not mention. `apply` first takes all that away from the template that it
 * clones, and so ends with the machines that `up` would make from the same file.
 */
export function restate(
  cluster: Cluster,
  { userMetadata, prune, keepsAddons, isPreview }: Restating,
): Drafting['restate'] {
  const { spec } = cluster;
  const reserved = once(async () => await Inventory.take(cluster, ['addresses']));
  let standIns = 0;
  const missing = memoize((path: string) => {
    if (isPreview) return `192.0.2.${++standIns}`;
    throw failure(
      'lost-address',
      `The address ${nameOf(path)} is not reserved.`,
      'Reserve it again under that name.',
    );
  });

  return async (subject, live) => {
    const { record } = bootOf(live);
    if (!record || subject.pool?.group) return live;
    const [inventory, masters] = await Promise.all([reserved(), cluster.masters()]);
    const { controlPlane } = bootOf(masters[0]?.vm ?? {}).record ?? record;
    const shape = {
      masterCount: masterCountFor(spec, controlPlane?.addresses.length),
      isPrivate: isPrivateVm(live),
    };
    const { endpoint, ...ofMasters } = endpointsOf(
      spec,
      shape,
      (path) => inventory.find<Address>(path)?.address ?? missing(path),
    );
    const metadata = withRecord(liveMetadata(live), {
      ...record,
      endpoint,
      controlPlane: record.controlPlane && { ...record.controlPlane, ...ofMasters },
      pool: subject.pool?.name,
      nodeLabels: undefined,
      nodeTaints: undefined,
      ...featuresOf(spec, subject.pool),
      // The cloud controller stays until the file says false.
      ...(spec.components.cloudController === undefined &&
        !prune && { cloudController: record.cloudController }),
    });
    const given = (await userMetadata(subject, record.version)).map(({ key }) => key);
    for (const key of leftoverKeys(metadata, given))
      if (!addonIn(key) || (prune && !keepsAddons)) metadata.delete(key);
    return withMetadata(await propertiesInFile(cluster, subject, live), metadata);
  };
}
