import { gunzipSync } from 'node:zlib';
import { tryJson } from '../core/json.ts';
import type { KubeReader } from './client.ts';
import type { ObjectMeta } from './types.ts';

export interface HelmRelease {
  /** `namespace/name`. */
  id: string;
  /** What its manifest holds, each as `APIVERSION KIND`. */
  types: string[];
}

const MOST_BYTES = 64 * 2 ** 20;

/** The deployed releases of Helm 3. Nothing else of their Secrets is kept. */
export async function listHelmReleases(kube: KubeReader): Promise<HelmRelease[]> {
  const summarise = ({ metadata, data }: { metadata: ObjectMeta; data?: { release?: string } }) => ({
    id: `${metadata.namespace}/${metadata.labels?.name ?? metadata.name}`,
    types: manifestIn(data?.release).split(/^---/m).map(typeOf),
  });
  return (await kube.scan('/api/v1/secrets', summarise, { labelSelector: 'owner=helm,status=deployed' }))
    .items;
}

/** Helm gzips the record and encodes it, and the Secret encodes it again. One that is not Helm's after all holds nothing. */
function manifestIn(data = ''): string {
  try {
    const packed = Buffer.from(Buffer.from(data, 'base64').toString(), 'base64');
    const record = tryJson(gunzipSync(packed, { maxOutputLength: MOST_BYTES }).toString()) as {
      manifest?: unknown;
    };
    return typeof record.manifest === 'string' ? record.manifest : '';
  } catch {
    return '';
  }
}

function typeOf(document: string): string {
  const field = (name: string) => new RegExp(`^${name}: *["']?([\\w./-]+)`, 'm').exec(document)?.[1];
  return `${field('apiVersion')} ${field('kind')}`;
}
