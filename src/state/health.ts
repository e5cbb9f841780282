import { z } from 'zod';

const movedSchema = z.object({
  workload: z.object({ apiVersion: z.string(), kind: z.string(), id: z.string() }),
  /** How many Ready replicas it had before, in the whole cluster. */
  ready: z.int(),
  /** How many of them were on the drained node. */
  pods: z.int(),
});

/** What the health gate must remember, or a rerun would take the damage of a stopped run for how things were before. */
export const healthRecordSchema = z.object({
  /** By VM, the workloads that its drain moved and that have not been seen to recover. */
  moved: z.record(z.string(), z.array(movedSchema)).default({}),
  /** By title, how many Ready replicas each workload that was moved should have. It may fail after it has recovered. */
  expected: z.record(z.string(), z.int()).default({}),
  /** By DaemonSet, the Nodes on which it was not Ready before the roll. `*` stands for most of them. */
  brokenDaemonSets: z.record(z.string(), z.array(z.string())).optional(),
});

export const newHealthRecord = () => healthRecordSchema.parse({});

export type Moved = z.output<typeof movedSchema>;
export type HealthRecord = z.output<typeof healthRecordSchema>;
