import { liveMetadata } from '../gce/metadata.ts';
import type { Metadata } from '../gce/types.ts';
import { bootOf } from './boot.ts';
import { kubeadmSettings, writtenKey } from './kubeadm/written.ts';

/** A VM's metadata, by the keys of cluster.yaml that it comes from. */
export interface Written {
  /** Single values. */
  settings: Map<string, string>;
  /** Scripts and files. */
  texts: Map<string, string>;
}

export function writtenOf(vm: { metadata?: Metadata }): Written {
  const live = liveMetadata(vm);
  const { record } = bootOf(vm);
  const texts = [...live].flatMap(([key, text]) => {
    const name = record ? writtenKey(key) : `metadata.${key}`;
    return name ? [[name, text] as const] : [];
  });
  return {
    settings: record ? kubeadmSettings(record, live) : new Map<string, string>(),
    texts: new Map(texts),
  };
}
