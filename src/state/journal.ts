import { z } from 'zod';
import type { Spec } from '../config/spec.ts';
import type { DocumentKind } from './document.ts';
import { healthRecordSchema } from './health.ts';
import { Progress } from './progress.ts';
import type { StoreReader } from './store.ts';

/** The settings of a group that a run changed, as they were. */
export const groupSettingsSchema = z
  .object({
    template: z.string().optional(),
    updateType: z.string().optional(),
    redistribution: z.string().optional(),
    autoscalerMode: z.string().optional(),
  })
  .default({});

/** What cannot be seen in a group itself. Outdated Nodes carry a copy, in case the journal is lost. */
export const groupRecordSchema = z.object({
  state: z.enum(['rolling', 'done', 'aborted', 'rolling-back', 'rolled-back']),
  /** Shared by the groups of one upgrade. */
  startedAt: z.string(),
  former: z.string(),
  formerVersion: z.string().optional(),
  target: z.string(),
  /** The group is `spares` VMs larger than its own `size`, or is about to be. */
  surge: z
    .object({ size: z.int(), spares: z.int() })
    .or(z.strictObject({}).transform(() => undefined))
    .optional(),
  restore: groupSettingsSchema,
  /** VMs that an operator had cordoned, with their Node's uid: a Node that registers again forgets its cordon. */
  cordoned: z.record(z.string(), z.string()).default({}),
  /** VMs that were replaced and never joined. A rerun replaces them again. */
  failed: z.array(z.string()).default([]),
  /** VMs that are up to date, and that `--force` has yet to replace. */
  forced: z.array(z.string()).optional(),
  /** How many VMs there were to replace, for `--pause-after`. */
  total: z.int().optional(),
  strategy: z.literal('blue-green').optional(),
  /** The soak that is over: the canary's, or blue-green's last. */
  soaked: z.enum(['canary', 'all']).optional(),
});

/** What a stopped upgrade was asked for, so that anyone can carry it on. */
const intentSchema = z.object({
  /** The command that carries it on. */
  command: z.string(),
  /** The same for someone with no cluster file, if all that it needs of the file is stored. */
  commandWithoutFile: z.string().optional(),
  version: z.string().optional(),
  /** Where its VMs download from. */
  mirrors: z.string().optional(),
  /** If it includes the masters, the `startedAt` of their record. */
  masters: z.string().optional(),
  /** The `startedAt` of its first record, which a run that stopped early has not saved. */
  startedAt: z.string().optional(),
  /** What its latest run was limited to. */
  scope: z
    .object({ only: z.enum(['masters', 'nodes']).optional(), pools: z.array(z.string()).optional() })
    .optional(),
  /** The names of its hooks. The commands are not stored, so that nobody runs one because a bucket says so. */
  hooks: z.array(z.string()).default([]),
  /** For each group that it includes, by path: the digest of the target template, or '' before that is drafted. */
  targets: z.record(z.string(), z.string()).default({}),
});

const journalSchema = z.object({
  upgrade: intentSchema.optional(),
  health: healthRecordSchema.optional(),
  /** The failure after which `--on-failure rollback` has yet to finish. */
  rollbackFor: z.object({ code: z.string(), message: z.string() }).optional(),
  /** By the group's path. */
  groups: z.record(z.string(), groupRecordSchema).default({}),
  /** Templates that are ours to delete once nothing needs them, each with its pool. */
  templates: z.record(z.string(), z.string()).default({}),
});

export type Intent = z.output<typeof intentSchema>;
export type GroupRecord = z.output<typeof groupRecordSchema>;

type JournalContent = z.output<typeof journalSchema>;
export type Journal = Progress<JournalContent>;

const JOURNAL: DocumentKind<JournalContent> = {
  name: 'journal.json',
  format: 1,
  schema: journalSchema,
  remedy: 'Move it aside and run again: progress is then rediscovered from the cluster.',
};

export const readJournal = (store: StoreReader) =>
  Progress.read(store, JOURNAL, { groups: {}, templates: {} });

export const hooksOf = ({ hooks }: Spec['upgrade']): string[] =>
  (['preDrain', 'postReady'] as const).filter((name) => hooks[name]);

/** A record of a surge may be ahead of the resize, or behind a deletion. The group's size settles it. */
export function surgeLeft(size: number, surge: GroupRecord['surge']): GroupRecord['surge'] {
  const spares = surge ? Math.min(surge.spares, size - surge.size) : 0;
  return spares > 0 ? { size: size - spares, spares } : undefined;
}
