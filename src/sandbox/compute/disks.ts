import { HOUR } from '../../core/duration.ts';
import { ApiError, invalid } from '../google/errors.ts';
import type { Volume } from '../machines.ts';
import { findImage } from './catalog.ts';
import { checkDiskConstraints } from './constraints.ts';
import { nameOf, pathOf, regionOf, scopeOf } from './links.ts';
import { checkQuota, usageOfDisk } from './quotas.ts';
import { checkLabels, checkName, inUse, notReady } from './rules.ts';
import type { Collection, Compute, Request } from './state.ts';
import { alreadyExists, newFingerprint } from './store.ts';
import type { Disk, Given, Snapshot } from './types.ts';

export type DiskPlan = Given<Disk> & Pick<Disk, 'type' | 'sizeGb'>;

const SNAPSHOTS_AN_HOUR = 6;

/** Checks a new disk and fills in its defaults, changing nothing. */
export function planDisk({ store }: Compute, zone: string, given: Given<Disk>, at: string): DiskPlan {
  checkName(given.name, `${at}.name`);
  checkLabels(given.labels, `${at}.labels`);
  const link = `${zone}/disks/${given.name}`;
  if (store.get('disks', link)) throw alreadyExists(link);
  const type = store.follow(
    'diskTypes',
    given.type ?? `${zone}/diskTypes/pd-standard`,
    `${at}.type`,
  ).selfLink;
  if (scopeOf(type) !== zone) throw invalid(`${at}.type`, type, 'The disk type must be in the same zone.');
  if (given.sourceImage && given.sourceSnapshot) throw invalid(at, '', 'A disk has one source at most.');

  const image = given.sourceImage
    ? findImage(store, store.link('images', given.sourceImage, `${at}.sourceImage`))
    : undefined;
  if (/OBSOLETE|DELETED/.test(image?.deprecated?.state ?? '')) {
    throw invalid(
      `${at}.sourceImage`,
      given.sourceImage,
      'The image is obsolete, and new uses are not allowed.',
    );
  }
  const snapshot = given.sourceSnapshot
    ? store.follow('snapshots', given.sourceSnapshot, `${at}.sourceSnapshot`)
    : undefined;
  if (snapshot && snapshot.status !== 'READY') throw notReady(snapshot.selfLink);
  const least = (image ?? snapshot)?.diskSizeGb;
  const sizeGb = given.sizeGb ?? least ?? '500';
  if (Number(sizeGb) < Number(least ?? 1)) {
    throw invalid(`${at}.sizeGb`, sizeGb, `Requested disk size cannot be smaller than ${least ?? 1} GB.`);
  }
  return {
    ...given,
    type,
    sizeGb,
    ...speedOf(given, type, Number(sizeGb), at),
    physicalBlockSizeBytes: '4096',
    diskEncryptionKey: keyOf(given, zone, at),
    architecture: image?.architecture,
    guestOsFeatures: image?.guestOsFeatures,
    licenses: image?.licenses,
    licenseCodes: image?.licenseCodes,
    sourceImage: image?.selfLink,
    sourceImageId: image?.id,
    sourceSnapshot: snapshot?.selfLink,
    sourceSnapshotId: snapshot?.id,
  };
}

/** Only a Hyperdisk has a provisioned speed, which by default follows from its size. */
function speedOf(given: Given<Disk>, type: string, sizeGb: number, at: string): Partial<Disk> {
  const { provisionedIops, provisionedThroughput } = given;
  if (nameOf(type).startsWith('hyperdisk-')) {
    return {
      provisionedIops: provisionedIops ?? String(3000 + 6 * sizeGb),
      provisionedThroughput: provisionedThroughput ?? String(Math.min(2400, Math.ceil(140 + 1.5 * sizeGb))),
    };
  }
  if (!provisionedIops && !provisionedThroughput) return {};
  throw invalid(at, '', `Provisioned performance cannot be specified with disk type ${nameOf(type)}.`);
}

/** A key is given without a version, and read back with the one that was used. */
function keyOf({ diskEncryptionKey }: Given<Disk>, zone: string, at: string): Disk['diskEncryptionKey'] {
  const name = diskEncryptionKey?.kmsKeyName;
  if (!name) return undefined;
  const [, location] =
    /^projects\/[^/]+\/locations\/([^/]+)\/keyRings\/[^/]+\/cryptoKeys\/[^/]+$/.exec(name) ?? [];
  const region = nameOf(regionOf(zone));
  if (!location || !['global', region, region.replace(/-.*/, '')].includes(location))
    throw invalid(
      `${at}.diskEncryptionKey.kmsKeyName`,
      name,
      `Must name a key that can be used in ${region}.`,
    );
  return { kmsKeyName: `${name}/cryptoKeyVersions/1` };
}

export function addDisk({ store }: Compute, zone: string, plan: DiskPlan): Disk {
  return store.add('disks', zone, {
    ...plan,
    status: 'CREATING',
    users: undefined,
    labelFingerprint: newFingerprint(),
  });
}

export async function provisionDisk(compute: Compute, disk: Disk): Promise<void> {
  await compute.machines.createDisk(volumeOf(disk));
  disk.status = 'READY';
}

export async function deleteDisk({ store, machines }: Compute, disk: Disk): Promise<void> {
  disk.status = 'DELETING';
  await machines.deleteDisk(volumeOf(disk));
  store.remove('disks', disk.selfLink);
}

export function volumeOf({ id, name, zone, sizeGb, sourceImage, sourceSnapshotId }: Disk): Volume {
  return { id, name, zone: nameOf(zone), sizeGb: Number(sizeGb), sourceImage, sourceSnapshotId };
}

function takeSnapshot(compute: Compute, disk: Disk, given: Given<Snapshot>): Promise<void> {
  const { store, machines, timers, settings } = compute;
  checkName(given.name);
  checkLabels(given.labels);
  if (disk.status !== 'READY') throw notReady(disk.selfLink);
  checkQuota(compute, store.global, { SNAPSHOTS: 1 });
  const recent = (compute.snapshotTimes.get(disk.id) ?? []).filter((time) => time > timers.now() - HOUR);
  if (recent.length >= SNAPSHOTS_AN_HOUR) {
    const message = `Operation rate exceeded for resource '${pathOf(disk.selfLink)}'. Too frequent operations from the source resource.`;
    return Promise.reject(new ApiError(403, 'resourceOperationRateExceeded', message));
  }
  compute.snapshotTimes.set(disk.id, [...recent, timers.now()]);
  const snapshot = store.add('snapshots', store.global, {
    ...given,
    status: 'CREATING',
    sourceDisk: disk.selfLink,
    sourceDiskId: disk.id,
    diskSizeGb: disk.sizeGb,
    storageBytes: '0',
    labelFingerprint: newFingerprint(),
  });
  return (async () => {
    await machines.snapshotDisk(volumeOf(disk), snapshot.id);
    // The operation ends once the disk is captured; the snapshot is of no use until it is uploaded.
    snapshot.status = 'UPLOADING';
    timers.after(settings.lagMs, () => Object.assign(snapshot, { status: 'READY', storageBytes: '1048576' }));
  })();
}

export const disks = {
  insert({ compute, scope, body, query }) {
    const plan = planDisk(
      compute,
      scope,
      { sourceImage: query.get('sourceImage') ?? undefined, ...body },
      'resource',
    );
    checkDiskConstraints(compute, plan);
    checkQuota(compute, scope, usageOfDisk(plan));
    return provisionDisk(compute, addDisk(compute, scope, plan));
  },
  remove(compute, disk) {
    if (disk.users?.[0]) throw inUse(disk.selfLink, disk.users[0]);
    if (disk.status !== 'READY') throw notReady(disk.selfLink);
    return deleteDisk(compute, disk);
  },
  changes: {
    CreateSnapshot: ({ compute, body }: Request<Given<Snapshot>>, disk) => takeSnapshot(compute, disk, body),
  },
} satisfies Collection<Disk>;

export const snapshots: Collection<Snapshot> = {
  insert: ({ compute, body }) =>
    takeSnapshot(compute, compute.store.follow('disks', body.sourceDisk, 'resource.sourceDisk'), body),
  remove({ store, machines }, snapshot) {
    if (snapshot.status === 'CREATING') throw notReady(snapshot.selfLink);
    store.remove('snapshots', snapshot.selfLink);
    return machines.deleteSnapshot(snapshot.id);
  },
};
