import { type Boot, type BootChange, type LiveMetadata, recognise } from '../boot/change.ts';
import type { MachineConfig } from '../config/schema.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { Entry, MetadataValue } from '../metadata/value.ts';
import { setName, type Subject, type UserMetadata } from './user-metadata.ts';
import type { Session } from '../session/session.ts';
import type { Boots } from '../boot/sources-of-release.ts';
import { chooseImage, findImage, imagePath, mismatch } from './image.ts';
import { bootDiskOf, digestOf, liveMetadata, withMetadata } from './properties.ts';

/** What all the drafts of one plan share. */
export interface Drafting {
  session: Session;
  boots: Boots;
  userMetadata: UserMetadata;
  /** Absent when versions are to stay. */
  version?: string;
  refreshImage?: boolean;
}

export interface Draft {
  properties: InstanceProperties;
  boot: Boot;
  /** What its VMs must report, where that is known. */
  version?: string;
  entries: Entry[];
  findings: Finding[];
}

/** A clone of `live` that differs only in the version and in what the user set. `running` is what its VMs report. */
export async function draftTemplate(
  drafting: Drafting,
  subject: Subject,
  live: InstanceProperties,
  running?: string,
): Promise<Draft> {
  const { session, boots, userMetadata } = drafting;
  const metadata = liveMetadata(live);
  const { boot, version: liveVersion } = recognise(metadata);
  const version = drafting.version ?? liveVersion;
  const properties = await withMachine(drafting, subject.pool ?? session.spec.masters, live);
  const given = await userMetadata(subject, version ?? running);
  const wish = {
    subject,
    live: metadata,
    given,
    machineType: nameOf(properties.machineType),
    version: drafting.version,
  };
  const change = await boots.change(boot, wish);
  const { entries, findings } = fitMetadata(setName(subject), overlay(metadata, change), session.spec.limit);
  const drafted = withMetadata(
    properties,
    entries.map(({ key, value }) => [key, value]),
  );
  if (digestOf(drafted) !== digestOf(live)) await pinImage(session, drafted);
  return { properties: drafted, boot, version, entries, findings: [...findings, ...(change.findings ?? [])] };
}

/** In the live order, so that a clone reads like its original. */
function overlay(live: LiveMetadata, { values, dropped = [] }: BootChange): MetadataValue[] {
  const kept = [...live].filter(([key]) => !dropped.includes(key));
  const replaced = kept.map(([key, text]) => {
    const value = values.find((candidate) => candidate.key === key);
    return value && value.text !== text ? value : { key, text, carried: true };
  });
  return [...replaced, ...values.filter(({ key }) => !live.has(key))];
}

async function withMachine(
  { session, refreshImage }: Drafting,
  machine: MachineConfig,
  live: InstanceProperties,
) {
  const properties = structuredClone({ ...live, machineType: machine.machineType ?? live.machineType });
  const disk = bootDiskOf(properties);
  if (disk && machine.diskSizeGb) disk.diskSizeGb = String(machine.diskSizeGb);
  if (disk && machine.diskType) disk.diskType = machine.diskType;
  if (!machine.image && !refreshImage) return properties;
  if (!disk?.sourceImage)
    throw failure(
      'image',
      'The running template does not boot from an image, so its image cannot be changed.',
    );
  const { compute, spec } = session;
  const image = await chooseImage(compute, spec.project, {
    live: disk.sourceImage,
    wanted: machine.image,
    refresh: refreshImage,
  });
  if (image !== imagePath(disk.sourceImage, spec.project)) disk.sourceImage = image;
  return properties;
}

/** Proves that the image can boot this machine, and pins a family, which could move in mid-roll. */
async function pinImage({ compute, spec }: Session, properties: InstanceProperties): Promise<void> {
  const disk = bootDiskOf(properties);
  if (!disk?.sourceImage) return;
  const path = imagePath(disk.sourceImage, spec.project);
  const image = await findImage(compute, path);
  if (pathOf(image.selfLink) !== path) disk.sourceImage = image.selfLink;
  const problem = mismatch(image, properties.machineType);
  const remedy = 'Set an `image` and a `machineType` of the same architecture.';
  if (problem) throw failure('image', problem, remedy);
}
