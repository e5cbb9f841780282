import { z } from 'zod';
import type { DocumentKind } from './document.ts';

const specSchema = z.object({
  /** As in cluster.yaml, without anything that may be secret or that names a local file. */
  spec: z.record(z.string(), z.unknown()).default({}),
  /** Keys that the file had and `spec` does not. */
  unstored: z.array(z.string()).default([]),
  /** What an upgrade would miss of those. */
  leftOut: z.array(z.string()).default([]),
});

const clusterSchema = specSchema.extend({
  /** `creating` until `up` has seen it healthy; `deleting` from the moment that `down` starts. */
  phase: z.enum(['creating', 'ready', 'deleting']).default('ready'),
  /** What an unfinished upgrade is applying. */
  pending: specSchema.optional(),
  /** `spec` as it was before the last upgrade, for a rollback. */
  formerSpec: specSchema.shape.spec.unwrap().optional(),
  /** `formerSpec` as it was before the unfinished upgrade, in case that is given up before its first change. */
  earlierSpec: specSchema.shape.spec.unwrap().optional(),
});

export type StoredCluster = z.output<typeof clusterSchema>;

export const CLUSTER: DocumentKind<StoredCluster | undefined> = {
  name: 'cluster.json',
  format: 1,
  schema: clusterSchema,
  remedy: 'Move it aside, then run `kuberoll up` with the cluster file to store it again.',
};
