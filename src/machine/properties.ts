import { createHash } from 'node:crypto';
import type { LiveMetadata } from '../boot/change.ts';
import { JOIN_TOKEN_KEY } from '../boot/kubeadm/token.ts';
import { by } from '../core/collections.ts';
import { pathOf } from '../gce/paths.ts';
import type { InstanceProperties, Metadata } from '../gce/types.ts';

export function liveMetadata({ metadata }: { metadata?: Metadata }): LiveMetadata {
  return new Map(metadata?.items?.map(({ key, value = '' }) => [key, value]));
}

export function bootDiskOf({ disks }: InstanceProperties) {
  return disks?.find((disk) => disk.boot)?.initializeParams;
}

export function withMetadata(
  properties: InstanceProperties,
  metadata: Iterable<[string, string]>,
): InstanceProperties {
  return { ...properties, metadata: { items: [...metadata].map(([key, value]) => ({ key, value })) } };
}

/** Equal for templates that make the same VMs, whatever the API has added or a join token is. */
export function digestOf(properties: InstanceProperties): string {
  const metadata = [...liveMetadata(properties)].filter(([key]) => key !== JOIN_TOKEN_KEY).sort(byKey);
  const settings = canonical({ ...properties, metadata: undefined });
  return createHash('sha256')
    .update(JSON.stringify([settings, metadata]))
    .digest('hex');
}

const byKey = by<[string, unknown]>(([key]) => key);

function canonical(value: unknown): unknown {
  if (typeof value === 'string') return pathOf(value);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value)
    .filter(([key]) => key !== 'kind' && key !== 'fingerprint')
    .map(([key, item]): [string, unknown] => [key, canonical(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? entries.sort(byKey) : undefined;
}
