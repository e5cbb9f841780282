import type { InstanceProperties, Metadata } from './types.ts';

/** A VM's or a template's metadata. */
export type LiveMetadata = Map<string, string>;

export function liveMetadata({ metadata }: { metadata?: Metadata }): LiveMetadata {
  return new Map(metadata?.items?.map(({ key, value = '' }) => [key, value]));
}

export function withMetadata(
  properties: InstanceProperties,
  metadata: Iterable<[string, string]>,
): InstanceProperties {
  return { ...properties, metadata: { items: [...metadata].map(([key, value]) => ({ key, value })) } };
}

export function metadataValue(holder: { metadata?: Metadata }, key: string): string | undefined {
  return holder.metadata?.items?.find((item) => item.key === key)?.value;
}
