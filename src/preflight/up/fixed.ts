import { bootOf } from '../../boot/boot.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { unique, when } from '../../core/collections.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { locate, nameOf } from '../../gce/paths.ts';
import type { Disk } from '../../gce/types.ts';
import { inWords } from '../../infrastructure/change.ts';
import { masterCountFor } from '../../infrastructure/layout.ts';
import { DEFAULT_DATA_DISK_GB } from '../../infrastructure/masters.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import { dataDiskOf, keyToGive } from '../../machine/body.ts';
import type { Reader } from '../../session/session.ts';

// What no command changes. `apply` promises a cluster that matches its file, and so refuses. The others warn.

/** A master stays with its data disk, which has a zone, a size and a key. */
export async function checkMasterDisks({ spec, compute, masters, command }: Cluster): Promise<Finding[]> {
  const all = await masters();
  const addresses = bootOf(all[0]?.vm ?? {}).record?.controlPlane?.addresses;
  if (!spec.file || !addresses) return [];
  // A master that was removed, to move it, must be made again first.
  const report = command === 'apply' && all.length === addresses.length ? error : warning;
  const remedy =
    addresses.length > 1
      ? 'Put the setting back. Or, for one master at a time, run `kuberoll remove VM` and then `kuberoll up`.'
      : 'Put the setting back. Of three masters, one at a time can be removed and made again.';

  const { zones = [spec.zone], dataDiskSizeGb = DEFAULT_DATA_DISK_GB } = spec.masters;
  const length = Math.max(masterCountFor(spec, addresses.length), zones.length);
  const free = Array.from({ length }, (_, index) => zones[index % zones.length]);
  const misplaced = all.filter(({ path }) => {
    const index = free.indexOf(locate(path).zone);
    return index < 0 || void free.splice(index, 1);
  });
  const disks = await Promise.all(
    all
      .map(({ vm }) => dataDiskOf(vm)?.source)
      .flatMap((source) => (source ? compute.find<Disk>(source) : [])),
  );
  const sizes = unique(disks.flatMap((disk) => disk?.sizeGb ?? [])).filter(
    (size) => Number(size) !== dataDiskSizeGb,
  );
  const isOtherKey = (disk?: Disk) =>
    disk && keyToGive(disk.diskEncryptionKey)?.kmsKeyName !== spec.masters.diskKmsKey;
  const places = misplaced.map(({ name, path }) => `${name} in ${locate(path).zone}`);
  return [
    ...when(
      places.length > 0,
      `masters.zones is ${listed(zones)}, which leaves no place for ${listed(places)}.`,
    ),
    ...when(
      sizes.length > 0,
      `masters.dataDiskSizeGb is ${dataDiskSizeGb}, but a data disk has ${listed(sizes)} GB.`,
    ),
  ]
    .map((message) => report('fixed', message, remedy))
    .concat(
      when(
        disks.some(isOtherKey),
        warning(
          'fixed',
          "masters.diskKmsKey changes the masters' boot disks, but a data disk keeps the key that it was made with.",
          remedy,
        ),
      ),
    );
}

/** While nodes move, their number says nothing of how many there should be, so a rerun could not tell. */
export function checkPoolZones({ pools, isExact }: CreatePlan, { spec }: Reader): Finding[] {
  return pools.flatMap(({ subject: { pool }, groups }) => {
    const { zones = [spec.zone] } = pool ?? {};
    const actual = unique(groups.map(({ path }) => locate(path).zone ?? ''));
    if (
      !isExact ||
      zones.toSorted().join() === actual.toSorted().join() ||
      groups.some(({ isSurplus }) => isSurplus)
    )
      return [];
    const scaled = groups.find(({ live }) => live?.status?.autoscaler);
    if (!scaled && (pool?.count ?? pool?.autoscaling) !== undefined) return [];
    const message = `nodePools.${pool?.name}.zones is ${listed(zones)}, but the pool is in ${listed(actual)}.`;
    const remedy = scaled
      ? `Delete the autoscaler of ${nameOf(scaled.path)} first.`
      : 'To move it, give it a `count`.';
    return error('fixed', message, remedy);
  });
}

export const checkDrift = ({ drift }: CreatePlan): Finding[] =>
  drift.map(({ path, what }) =>
    warning(
      'not-applied',
      `\`up\` leaves ${inWords(path)} as it is.`,
      `\`kuberoll apply\` would change it: ${what}.`,
    ),
  );
