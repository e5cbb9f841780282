import type { PoolConfig } from '../config/schema.ts';
import { scopeUrl } from '../config/sections/infrastructure.ts';
import { whyReserved } from '../config/sections/machine-properties.ts';
import type { Spec } from '../config/spec.ts';
import { omit, pick, sum, unique } from '../core/collections.ts';
import { ownAccount } from '../gce/names.ts';
import { nameOf, pathOf } from '../gce/paths.ts';
import { diskTypeFor } from '../gce/series.ts';
import { attachedBootDisk, bootDiskOf, type InstanceProperties } from '../gce/types.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Role } from '../release/artifacts/types.ts';
import {
  isPreemptible,
  isSpot,
  localSsdsOf,
  PROPERTIES_LABEL,
  setBootDiskType,
  setFields,
  setLocalSsds,
  setMachineType,
  setMaintenance,
  setPreemptible,
  setSpot,
  stopsForMaintenance,
} from './hardware.ts';
import { digestOfFields } from './properties.ts';

// Every setting of a machine, in one table. To add one, add its key to the schema and its row here.

export const DEFAULT_NODES = 3;

export const mostNodes = ({ autoscaling, count = DEFAULT_NODES }: PoolConfig) => autoscaling?.max ?? count;

/** A key that is added to a pool must be listed here, or have a row in the table. */
type Values = Omit<PoolConfig, NotASetting>;
type NotASetting =
  | 'name'
  | 'count'
  | 'group'
  | 'prefix'
  | 'upgrade'
  | 'zones'
  | 'maxPerGroup'
  | 'autoscaling'
  | 'metadata'
  | 'kubeEnv'
  | 'steps'
  | 'kubeadm'
  | 'nodeLabels'
  | 'nodeTaints';

interface Setting<Value> {
  /** Its name in a plan's differences. */
  label: string;
  /** Whether an upgrade applies it. The others are set when the machines are first made. */
  isRolled?: boolean;
  /** As a plan shows it. */
  read(properties: InstanceProperties): string | undefined;
  /** Changes nothing where the properties have the value already. `false`, 0, `[]` and `''` turn a setting off. */
  write(properties: InstanceProperties, value: Value): void;
  /** Its default, which may follow from the rows above it. */
  standard?(spec: Spec, role: Role, earlier: Values, live?: InstanceProperties): Value | undefined;
}

const setOnBootDisk = (properties: InstanceProperties, fields: object) =>
  Object.assign(bootDiskOf(properties) ?? {}, fields);
const setOnAccount = (properties: InstanceProperties, fields: { email: string } | { scopes: string[] }) =>
  (properties.serviceAccounts = [{ email: 'default', ...properties.serviceAccounts?.[0], ...fields }]);

// Sizes and scopes default to the original's.
const SETTINGS: { [Key in keyof Required<Values>]: Setting<NonNullable<Values[Key]>> } = {
  machineType: {
    label: 'machine type',
    isRolled: true,
    read: ({ machineType }) => nameOf(machineType),
    write: setMachineType,
    standard({ nodePools }, role) {
      const nodes = role === 'node' ? 0 : sum(nodePools, mostNodes);
      return `e2-standard-${2 * 2 ** [10, 50, 100, 500].filter((step) => nodes > step).length}`;
    },
  },
  image: {
    label: 'image',
    isRolled: true,
    read: (properties) => pathOf(bootDiskOf(properties)?.sourceImage ?? ''),
    write: (properties, sourceImage) => setOnBootDisk(properties, { sourceImage }),
    standard: (_, __, { machineType }) =>
      `ubuntu-os-cloud/family/ubuntu-2404-lts-${architectureOf(machineType)}`,
  },
  diskSizeGb: {
    label: 'disk size (GB)',
    isRolled: true,
    read: (properties) => bootDiskOf(properties)?.diskSizeGb,
    write: (properties, size) => setOnBootDisk(properties, { diskSizeGb: String(size) }),
    standard: (_, role) => (role === 'node' ? 100 : 20),
  },
  diskType: {
    label: 'disk type',
    isRolled: true,
    read: (properties) => nameOf(bootDiskOf(properties)?.diskType ?? ''),
    write: setBootDiskType,
    // A master's 20 GB of `pd-standard` reads at 2.4 MiB/s. The nodes' larger disks would use up a new project's SSD quota.
    standard(_, role, { machineType = '' }, live) {
      const isStandard = role === 'node' || (live && bootDiskOf(live)?.diskType === 'pd-standard');
      return diskTypeFor(machineType, isStandard ? 'pd-standard' : 'pd-balanced');
    },
  },
  diskKmsKey: {
    label: 'disk encryption key',
    read: (properties) => attachedBootDisk(properties)?.diskEncryptionKey?.kmsKeyName,
    write(properties, kmsKeyName) {
      const disk = attachedBootDisk(properties) ?? {};
      if (kmsKeyName) disk.diskEncryptionKey = { ...disk.diskEncryptionKey, kmsKeyName };
      else delete disk.diskEncryptionKey;
    },
  },
  localSsds: {
    label: 'local SSDs',
    read: (properties) => String(localSsdsOf(properties).length),
    write: setLocalSsds,
  },
  accelerators: {
    label: 'accelerators',
    read: ({ guestAccelerators }) =>
      guestAccelerators?.map((gpu) => `${gpu.acceleratorCount} ${nameOf(gpu.acceleratorType)}`).join(', '),
    write(properties, gpus) {
      const cards = gpus.map(({ type, count }) => ({ acceleratorType: type, acceleratorCount: count }));
      if (cards.length > 0) properties.guestAccelerators = cards;
      else delete properties.guestAccelerators;
    },
  },
  spot: { label: 'Spot', read: (properties) => String(isSpot(properties)), write: setSpot },
  preemptible: {
    label: 'preemptible',
    read: (properties) => String(isPreemptible(properties) && !isSpot(properties)),
    write: setPreemptible,
  },
  secureBoot: {
    label: 'Secure Boot',
    read: ({ shieldedInstanceConfig }) => String(shieldedInstanceConfig?.enableSecureBoot ?? false),
    write(properties, enableSecureBoot) {
      const { shieldedInstanceConfig: shielded } = properties;
      if (enableSecureBoot !== (shielded?.enableSecureBoot ?? false))
        properties.shieldedInstanceConfig = { ...shielded, enableSecureBoot };
    },
  },
  serviceAccount: {
    label: 'service account',
    read: ({ serviceAccounts }) => serviceAccounts?.[0]?.email,
    write: (properties, email) => setOnAccount(properties, { email }),
    standard: ownAccount,
  },
  scopes: {
    label: 'access scopes',
    read: ({ serviceAccounts }) => serviceAccounts?.[0]?.scopes?.map(nameOf).sort().join(', '),
    write: (properties, scopes) => setOnAccount(properties, { scopes }),
    // A master's scope adds nothing to the roles of its account, which are only those of the components.
    standard: (_, role) =>
      (role === 'node' ? ['storage-ro', 'logging-write', 'monitoring'] : ['cloud-platform']).map(scopeUrl),
  },
  tags: {
    label: 'network tags',
    read: ({ tags }) => tags?.items?.toSorted().join(', '),
    write: (properties, tags) =>
      (properties.tags = { items: unique([...(properties.tags?.items ?? []), ...tags]).sort() }),
  },
  labels: {
    label: 'labels',
    read: ({ labels = {} }) =>
      Object.entries(omit(labels, PROPERTIES_LABEL))
        .map((pair) => pair.join('='))
        .sort()
        .join(', '),
    write(properties, labels) {
      properties.labels = { ...labels, ...properties.labels };
      setOnBootDisk(properties, { labels: omit(properties.labels, PROPERTIES_LABEL) });
    },
  },
  // Last, so that it beats what the rows above derive. A field that the user set cannot be told from one that
  // Compute Engine filled in, and some are never returned, so a label holds the digest of what was set.
  properties: {
    label: 'properties (digest)',
    read: ({ labels }) => labels?.[PROPERTIES_LABEL],
    write(properties, fields) {
      if (Object.keys(fields).length === 0) return;
      setFields(properties, fields);
      properties.labels = { ...properties.labels, [PROPERTIES_LABEL]: digestOfFields(fields) };
    },
  },
};

const ROWS = Object.entries(SETTINGS) as [keyof Values, Setting<unknown>][];

/** The keys of the settings that an upgrade applies. */
export const ROLLED_SETTINGS: string[] = ROWS.filter(([, { isRolled }]) => isRolled).map(([key]) => key);

/** The fields that a template takes in the form that a VM has them. All else is one master's own. */
export const SHARED_FIELDS = `description canIpForward scheduling serviceAccounts tags minCpuPlatform
  reservationAffinity shieldedInstanceConfig confidentialInstanceConfig advancedMachineFeatures
  keyRevocationActionType networkPerformanceConfig privateIpv6GoogleAccess localSsdEncryptionMode
  workloadIdentityConfig`.split(/\s+/);

/** `live` is what the machines have now, if they exist: a default that has changed since must not replace them. */
export function withDefaults(spec: Spec, role: Role, given: Values, live?: InstanceProperties): Values {
  return ROWS.reduce(
    (values, [key, setting]) => ({
      ...values,
      [key]: given[key] ?? setting.standard?.(spec, role, values, live),
    }),
    {},
  );
}

/** The first release took a size of 0 for one that is not set. */
const isSet = (key: string, value: unknown) => value !== undefined && !(key === 'diskSizeGb' && value === 0);

/** A copy, with each setting that `values` has. */
export function withSettings(properties: InstanceProperties, values: Values): InstanceProperties {
  const copy = structuredClone(properties);
  for (const [key, setting] of ROWS) {
    if (!isSet(key, values[key])) continue;
    const stopped = stopsForMaintenance(copy);
    setting.write(copy, values[key]);
    if (stopsForMaintenance(copy) !== stopped) setMaintenance(copy);
  }
  return copy;
}

/** The network interfaces, without whatever an earlier `properties` may have added to them. */
export function interfacesWithoutProperties({ labels, networkInterfaces }: InstanceProperties) {
  if (!labels?.[PROPERTIES_LABEL]) return networkInterfaces;
  const isOurs = (field: string) => whyReserved(`networkInterfaces.0.${field}`) !== undefined;
  return networkInterfaces?.slice(0, 1).map((nic) => pick(nic, isOurs));
}

export const keyOfSetting = (label: string): string =>
  ROWS.find(([, row]) => row.label === label)?.[0] ?? label;

/** By label. */
export function settingsOf(properties: InstanceProperties): Map<string, string> {
  const pairs = ROWS.map(([, setting]) => [setting.label, setting.read(properties) ?? ''] as const);
  return new Map(pairs.filter(([, value]) => value));
}
