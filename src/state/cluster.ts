import { z } from 'zod';
import type { DocumentKind } from './document.ts';

const clusterSchema = z.object({
  /** `creating` until `up` has seen it healthy; `deleting` from the moment that `down` starts. */
  phase: z.enum(['creating', 'ready', 'deleting']).default('ready'),
  /** As in cluster.yaml, without anything that may be secret or that names a local file. */
  spec: z.record(z.string(), z.unknown()).default({}),
  /** Keys that the file had and `spec` does not. */
  unstored: z.array(z.string()).default([]),
  /** What an upgrade would miss of those. */
  leftOut: z.array(z.string()).default([]),
});

export type StoredCluster = z.output<typeof clusterSchema>;

export const CLUSTER: DocumentKind<StoredCluster> = {
  name: 'cluster.json',
  format: 1,
  schema: clusterSchema,
  remedy: 'Move it aside, then run `kuberoll up` with the cluster file to store it again.',
};
