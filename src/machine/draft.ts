import { bootOf } from '../boot/boot.ts';
import type { Releases } from '../boot/releases.ts';
import type { BootChange } from '../boot/types.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { MachineConfig } from '../config/schema.ts';
import { pick } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import { liveMetadata, type LiveMetadata, withMetadata } from '../gce/metadata.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { Entry, MetadataValue } from '../metadata/value.ts';
import { chooseScripts } from './built-in-scripts.ts';
import { changedImage, withPinnedImage } from './image.ts';
import { digestOf } from './properties.ts';
import { ROLLED_SETTINGS, withSettings } from './settings.ts';
import type { NamedTemplate, TemplateNamer } from './template.ts';
import { machineOf, setName, type Subject, type UserMetadata } from './user-metadata.ts';

/** What all the drafts of one plan share. */
export interface Drafting {
  cluster: Cluster;
  releases: Releases;
  namer: TemplateNamer;
  userMetadata: UserMetadata;
  /** Absent when versions are to stay. */
  version?: string;
  refreshImage?: boolean;
  /** The machines are replaced whatever differs. */
  force?: boolean;
  /** The run names no file, version or setting of its own, and so means to carry a stopped one on. */
  isBare: boolean;
  /** For `apply`: what to clone in place of the live properties. */
  restate?: (subject: Subject, live: InstanceProperties) => Promise<InstanceProperties>;
}

export interface Draft {
  properties: InstanceProperties;
  /** What its VMs must report, where that is known. */
  version?: string;
  /** Its metadata as measured. None for a template that is taken as it is. */
  entries: Entry[];
  findings: Finding[];
}

/** The template that a group or a master is to run. */
export type Target = NamedTemplate & Omit<Draft, 'properties'>;

/** The spec's settings, with what `upgrade.sh` takes from its flags and variables. */
export function wantedMachine({ cluster, releases }: Drafting, { pool }: Subject): MachineConfig {
  const { masters } = cluster.spec;
  return pool
    ? { ...pool, image: pool.image ?? releases.nodeImage() }
    : { ...masters, kubeEnv: { ...masters.kubeEnv, ...releases.masterEnv } };
}

/** A clone of `base` that differs only in the version and in what the user set. `running` is what its VMs report. */
export async function draftTemplate(
  drafting: Drafting,
  subject: Subject,
  base: InstanceProperties,
  running?: string,
): Promise<Draft> {
  const live = (await drafting.restate?.(subject, base)) ?? base;
  const { cluster: reader, releases, userMetadata } = drafting;
  const boot = bootOf(live);
  const version = drafting.version ?? boot.version;
  const machine = wantedMachine(drafting, subject);
  const image = await changedImage(reader, live, machine.image, drafting.refreshImage);
  const properties = withSettings(live, { ...pick(machine, (key) => ROLLED_SETTINGS.includes(key)), image });
  const given = await userMetadata(subject, version ?? running);
  const machineType = nameOf(properties.machineType);
  const change = await boot.change({
    reader,
    releases,
    role: subject.role,
    machine,
    machineType,
    given,
    version: drafting.version,
  });
  return chooseScripts(drafting, base, change, async (values) => {
    const metadata = overlay(liveMetadata(live), { ...change, values });
    const { entries, findings } = fitMetadata(setName(subject), metadata, reader.spec.limit);
    const drafted = withEntries(properties, entries);
    // Compute Engine does not return secure tags, so a clone has them only from the spec.
    const { resourceManagerTags } = machineOf(reader.spec, subject).properties ?? {};
    if (resourceManagerTags) Object.assign(drafted, { resourceManagerTags });
    const isChanged = digestOf(drafted) !== digestOf(base);
    return {
      properties: isChanged ? await withPinnedImage(reader, drafted) : drafted,
      version,
      entries,
      findings: [...findings, ...(change.findings ?? [])],
    };
  });
}

export const withEntries = (properties: InstanceProperties, entries: Entry[]) =>
  withMetadata(
    properties,
    entries.map(({ key, value }) => [key, value]),
  );

/** In the live order, so that a clone reads like its original. */
function overlay(live: LiveMetadata, { values, dropped = [] }: BootChange): MetadataValue[] {
  const kept = [...live].filter(([key]) => !dropped.includes(key));
  const replaced = kept.map(([key, text]) => {
    const value = values.find((candidate) => candidate.key === key);
    return value && value.text !== text ? value : { key, text, carried: true };
  });
  return [...replaced, ...values.filter(({ key }) => !live.has(key))];
}
