import { createHash, X509Certificate } from 'node:crypto';
import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import { failure } from '../../core/errors.ts';
import { tryJson } from '../../core/json.ts';
import type { Environment } from '../../core/runtime.ts';
import { type Artifact, resolveArtifacts } from '../../release/artifacts/resolve.ts';

export const RECORD_KEY = 'kuberoll-boot';
export const RECORD_FORMAT = 1;

const factsSchema = z.object({
  cluster: z.string(),
  /** The address at which nodes reach the API. */
  endpoint: z.string(),
  caHash: z.string(),
  podRange: z.string(),
  bucket: z.string(),
  /** The cluster's folder in the bucket, with no slash at either end. */
  prefix: z.string(),
  storageUrl: z.string(),
  /** Only masters are told, so that a change here replaces no node. */
  controlPlane: z
    .object({
      /** Every master's fixed internal address. */
      addresses: z.array(z.string()),
      /** Further names and addresses for the API server's certificate. */
      names: z.array(z.string()),
      serviceRange: z.string(),
      dnsDomain: z.string(),
      /** Default: the pinned one. */
      etcdVersion: z.string().optional(),
    })
    .optional(),
  mirror: z
    .object({
      registry: z.string().optional(),
      insecure: z.boolean().optional(),
      downloads: z.string().optional(),
      /** Whether the bucket holds one. */
      ca: z.boolean().optional(),
      credentials: z.boolean().optional(),
    })
    .optional(),
  nodeLabels: z.record(z.string(), z.string()).optional(),
  nodeTaints: z.array(z.string()).optional(),
  /** A master's schedule for etcd. */
  backups: z.object({ seconds: z.int(), keep: z.int() }).optional(),
  /** Its kubelet leaves a new Node to the cloud controller to initialise. */
  cloudController: z.boolean().optional(),
  scalesFromZero: z.boolean().optional(),
});

const recordSchema = factsSchema.extend({
  format: z.literal(RECORD_FORMAT),
  role: z.enum(['master', 'node']),
  pool: z.string().optional(),
  version: z.string(),
  architecture: z.enum(['amd64', 'arm64']),
  /** Those that the script was rendered with. The config, and kuberoll's own table, may have moved on since. */
  pins: z.record(z.string(), z.string()).optional(),
  images: z.record(z.string(), z.string()).optional(),
});

/** What rendering needs that only a live cluster, or the making of one, can tell. */
export type ClusterFacts = z.output<typeof factsSchema>;
export type BootRecord = z.output<typeof recordSchema>;

/** `undefined` for a VM or template that does not boot from our scripts. */
export function readBootRecord(metadata: Record<string, string | undefined>): BootRecord | undefined {
  const text = metadata[RECORD_KEY];
  if (text === undefined) return undefined;
  const data = tryJson(text);
  const record = recordSchema.safeParse(data);
  if (record.success) return record.data;

  if (z.object({ format: z.number().gt(RECORD_FORMAT) }).safeParse(data).success) {
    throw failure(
      'newer-format',
      `The metadata key ${RECORD_KEY} was written by a newer kuberoll.`,
      'Update kuberoll.',
    );
  }
  throw failure(
    'bad-boot-record',
    `The metadata key ${RECORD_KEY} is not as kuberoll wrote it.`,
    'Copy its value back from an earlier instance template of this cluster.',
  );
}

/** A mirror that the cluster uses stays in use unless the config names another. */
export function withLiveMirrors(config: Config, { mirror }: Pick<ClusterFacts, 'mirror'>): Config {
  const live = mirror?.registry ? { host: mirror.registry, insecure: mirror.insecure ?? false } : undefined;
  return { ...config, registry: config.registry ?? live, downloads: config.downloads ?? mirror?.downloads };
}

/** What a VM with this record fetches, whatever the config says today. */
export function artifactsOf(config: Config, record: BootRecord): Artifact[] {
  const { role, architecture, version, controlPlane, pins, images = config.images } = record;
  const then = {
    ...config,
    registry: undefined,
    downloads: undefined,
    pins: { ...config.pins, ...pins },
    images,
  };
  return resolveArtifacts(withLiveMirrors(then, record), version, {
    roles: [{ role, architecture }],
    etcdVersion: controlPlane?.etcdVersion,
  });
}

/** The root of the Storage API, which VMs must be able to reach too. */
export function storageUrlOf(env: Environment): string {
  const endpoint = env.CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE || 'https://storage.googleapis.com';
  return endpoint.replace(/(\/storage\/v1)?\/*$/, '');
}

/** The pin by which a joining node knows the cluster's CA. */
export function caHashOf(certificate: string): string {
  const key = new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${createHash('sha256').update(key).digest('hex')}`;
}
