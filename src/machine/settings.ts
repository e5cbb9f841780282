import type { PoolConfig } from '../config/schema.ts';
import { scopeUrl } from '../config/sections/infrastructure.ts';
import type { Spec } from '../config/spec.ts';
import { sum, unique } from '../core/collections.ts';
import { ownAccount } from '../gce/names.ts';
import { nameOf, pathOf } from '../gce/paths.ts';
import { bootDiskOf, type InstanceProperties } from '../gce/types.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Role } from '../release/artifacts/types.ts';

// Every setting of a machine, in one table. To add one, add its key to the schema and its row here.

export const DEFAULT_NODES = 3;

/** A key that is added to a pool must be listed here, or have a row in the table. */
type Values = Omit<PoolConfig, NotASetting>;
type NotASetting =
  | 'name'
  | 'count'
  | 'group'
  | 'prefix'
  | 'zones'
  | 'maxPerGroup'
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
  write(properties: InstanceProperties, value: Value): void;
  /** Its default, which may follow from the rows above it. */
  standard?(spec: Spec, role: Role, earlier: Values): Value | undefined;
}

const LOCAL_SSD = {
  type: 'SCRATCH',
  interface: 'NVME',
  autoDelete: true,
  initializeParams: { diskType: 'local-ssd' },
};
const PREEMPTIBLE = { preemptible: true, automaticRestart: false, onHostMaintenance: 'TERMINATE' };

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
    write: (properties, machineType) => Object.assign(properties, { machineType }),
    standard({ nodePools }, role) {
      const nodes = role === 'node' ? 0 : sum(nodePools, ({ count = DEFAULT_NODES }) => count);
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
    write: (properties, diskType) => setOnBootDisk(properties, { diskType }),
    standard: (_, __, { machineType = '' }) => diskTypeFor(machineType),
  },
  localSsds: {
    label: 'local SSDs',
    read: ({ disks = [] }) => String(disks.filter(({ type }) => type === 'SCRATCH').length),
    write: ({ disks }, length) => disks?.push(...Array.from({ length }, () => LOCAL_SSD)),
  },
  preemptible: {
    label: 'preemptible',
    read: ({ scheduling }) => String(scheduling?.preemptible ?? false),
    write: (properties, isOn) => isOn && Object.assign(properties, { scheduling: PREEMPTIBLE }),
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
    // A master's account has no role in the project, so its scope grants nothing.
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
      Object.entries(labels)
        .map((pair) => pair.join('='))
        .sort()
        .join(', '),
    write(properties, labels) {
      properties.labels = { ...labels, ...properties.labels };
      setOnBootDisk(properties, { labels: properties.labels });
    },
  },
};

const ROWS = Object.entries(SETTINGS) as [keyof Values, Setting<unknown>][];

/** The keys of the settings that an upgrade applies. */
export const ROLLED_SETTINGS: string[] = ROWS.filter(([, { isRolled }]) => isRolled).map(([key]) => key);

/** The fields that a template takes in the form that a VM has them. All else is one master's own. */
export const SHARED_FIELDS = `description canIpForward scheduling serviceAccounts tags minCpuPlatform
  reservationAffinity shieldedInstanceConfig confidentialInstanceConfig advancedMachineFeatures
  keyRevocationActionType networkPerformanceConfig privateIpv6GoogleAccess`.split(/\s+/);

/** For machines that are made for the first time. */
export function withDefaults(spec: Spec, role: Role, given: Values): Values {
  return ROWS.reduce(
    (values, [key, setting]) => ({ ...values, [key]: given[key] ?? setting.standard?.(spec, role, values) }),
    {},
  );
}

/** A copy, with each setting that `values` has. */
export function withSettings(properties: InstanceProperties, values: Values): InstanceProperties {
  const copy = structuredClone(properties);
  for (const [key, setting] of ROWS) if (values[key]) setting.write(copy, values[key]);
  return copy;
}

/** By label. */
export function settingsOf(properties: InstanceProperties): Map<string, string> {
  const pairs = ROWS.map(([, setting]) => [setting.label, setting.read(properties) ?? ''] as const);
  return new Map(pairs.filter(([, value]) => value));
}

/** From the third generation on there is no standard disk, and from the fourth there is only Hyperdisk. */
export function diskTypeFor(machineType: string, usual = 'pd-standard'): string {
  const generation = Number(/^[a-z](\d)/.exec(machineType)?.[1] ?? 1);
  if (generation >= 4) return 'hyperdisk-balanced';
  return generation === 3 && usual === 'pd-standard' ? 'pd-balanced' : usual;
}
