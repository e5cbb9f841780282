import { z } from 'zod';
import { METRICS } from './compute/quotas.ts';
import { RELEASES } from './release/versions.ts';

/** A mapping whose keys may all be left out or empty, and so may the mapping. */
function block<Shape extends z.ZodRawShape>(shape: Shape) {
  const withoutNulls = (value: unknown) =>
    typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(
          Object.entries(value ?? {}).filter(([key, item]) => item !== null || !(key in shape)),
        )
      : (value ?? {});
  return z.preprocess(withoutNulls, z.strictObject(shape));
}

const count = z.int().min(0);
const seconds = z.number().min(0);
const name = z
  .string()
  .regex(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, 'must be lowercase letters, digits and hyphens');
const zone = z.string().regex(/^[a-z]+-[a-z]+\d+-[a-z]$/, 'must be a zone, such as us-central1-b');
const texts = z.array(z.string()).default([]);
const release = z.enum(RELEASES, `must be a release that the sandbox serves: ${RELEASES.join(', ')}`);
const distro = z.enum(['debian', 'gci']);

const pattern = z.string().refine((text) => {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}, 'must be a regular expression');

const groupTraits = {
  regional: z.boolean().default(false),
  updateType: z.enum(['OPPORTUNISTIC', 'PROACTIVE']).default('OPPORTUNISTIC'),
  paginated: z.boolean().default(false),
  autoscaler: block({
    min: count.default(1),
    max: count.default(10),
    mode: z.enum(['ON', 'OFF', 'ONLY_SCALE_OUT']).default('ON'),
  }).optional(),
};

const group = block({
  name,
  size: count.default(2),
  zone: zone.optional(),
  boot: z.enum(['custom', 'kube-env']).default('custom'),
  script: z.string().optional(),
  ...groupTraits,
});

const cluster = block({
  madeBy: z.enum(['kube-up-2016', 'kube-up-2026', 'kuberoll']),
  name: name.default('kubernetes'),
  version: release.optional(),
  masterVersion: release.optional(),
  masters: z.int().min(1).max(5).default(1),
  nodes: count.default(3),
  etcdHosts: count.default(0),
  zones: z.array(zone).min(1).optional(),
  maxPerGroup: z.int().min(1).max(1000).default(1000),
  distro: distro.optional(),
  masterDistro: distro.default('gci'),
  masterDebugging: z.boolean().default(false),
  kubeEnv: z.record(z.string(), z.string()).default({}),
  ...groupTraits,
  groups: z.array(group).default([]),
  config: z.record(z.string(), z.unknown()).default({}),
});

const fault = block({
  match: z.union([pattern, z.instanceof(RegExp)]),
  api: z.string().optional(),
  status: z.int().min(400).max(599).optional(),
  reason: z.string().optional(),
  message: z.string().optional(),
  times: count.optional(),
  skip: count.optional(),
  rate: z.number().min(0).max(1).optional(),
  seed: z.int().optional(),
  lost: z.boolean().optional(),
});

const kubernetes = block({
  auth: z.enum(['certificate', 'token']).default('certificate'),
  certificateSeconds: z.number().optional(),
  tokenSeconds: seconds.optional(),
  deletesNodes: z.boolean().optional(),
  forbidden: texts,
  providerIds: z.boolean().default(true),
  fullHostnames: z.boolean().default(false),
  podsPerNode: count.default(0),
  etcdBytes: count.optional(),
  startupTaints: z
    .array(
      block({
        key: z.string().min(1),
        effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).default('NoSchedule'),
        version: release.optional(),
        seconds: seconds.optional(),
      }),
    )
    .default([]),
  timings: block({
    podStartMs: count.optional(),
    podStopMs: count.optional(),
    detachMs: count.optional(),
    notReadyMs: count.optional(),
  }),
});

const registry = block({
  auth: z.enum(['none', 'basic', 'token']).default('none'),
  username: z.string().optional(),
  password: z.string().default(''),
  images: texts,
  architectures: z.array(z.string()).default(['amd64', 'arm64']),
});

/** docs/sandbox.md explains each key. */
export const scenarioSchema = block({
  project: name.default('demo'),
  zone: zone.default('us-central1-b'),
  cluster: cluster.optional(),
  kubernetes,
  manifests: z.array(z.union([z.string(), z.record(z.string(), z.unknown())])).default([]),
  metadataLimit: z.int().positive().optional(),
  bootSeconds: z
    .union([seconds, z.tuple([seconds, seconds])], 'must be a number of seconds, or [least, most]')
    .default(0.2),
  faults: z.array(fault).default([]),
  seed: z.int().default(1),
  instanceIds: z.enum(['new', 'kept', 'mixed']).default('mixed'),
  quotas: z.partialRecord(z.enum(METRICS), count).default({}),
  stockouts: z.array(zone).default([]),
  outages: z.array(zone).default([]),
  denied: texts,
  disabledApis: texts,
  externalAddresses: z.boolean().default(true),
  constraints: block({
    requireShieldedVm: z.boolean().optional(),
    requireCmek: z.boolean().optional(),
    trustedImageProjects: z.array(name).optional(),
  }),
  sharedVpc: z.strictObject({ project: name, networkUser: z.boolean().default(true) }).optional(),
  newAccountSeconds: seconds.default(0.3),
  publications: z.record(z.string(), z.string()).default({}),
  registry,
  missing: z.array(pattern).default([]),
});

export type Scenario = z.output<typeof scenarioSchema>;
export type ClusterScenario = NonNullable<Scenario['cluster']>;
export type GroupTraits = Pick<ClusterScenario, keyof typeof groupTraits>;

export function versionOf({ madeBy, version }: ClusterScenario): string {
  return version ?? (madeBy === 'kube-up-2016' ? 'v1.4.6' : 'v1.33.4');
}

/** The least and the most that a boot takes. */
export function bootMsOf({ bootSeconds }: Scenario): [number, number] {
  const times = [bootSeconds].flat().map((value) => value * 1000);
  return [Math.min(...times), Math.max(...times)];
}
