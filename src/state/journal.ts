import { z } from 'zod';
import { inTurn } from '../core/collections.ts';
import { type Document, type DocumentKind, readDocument, writeDocument } from './document.ts';
import type { Store } from './store.ts';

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
  /** The settings that we changed, as they were. */
  restore: z
    .object({
      template: z.string().optional(),
      updateType: z.string().optional(),
      redistribution: z.string().optional(),
      autoscalerMode: z.string().optional(),
    })
    .default({}),
  /** VMs that an operator had cordoned, with their Node's uid: a Node made anew forgets its cordon. */
  cordoned: z.record(z.string(), z.string()).default({}),
  /** VMs that were replaced and never joined. A rerun replaces them again. */
  failed: z.array(z.string()).default([]),
});

const journalSchema = z.object({
  /** By the group's path. */
  groups: z.record(z.string(), groupRecordSchema).default({}),
  /** Templates that are ours to delete once nothing needs them, each with its pool. */
  templates: z.record(z.string(), z.string()).default({}),
});

export type GroupRecord = z.output<typeof groupRecordSchema>;
export type JournalContent = z.output<typeof journalSchema>;

const JOURNAL: DocumentKind<JournalContent> = {
  name: 'journal.json',
  format: 1,
  schema: journalSchema,
  remedy: 'Move it aside and run again: progress is then rediscovered from the cluster.',
};

export const isUnfinished = (record?: GroupRecord) =>
  record?.state === 'rolling' || record?.state === 'rolling-back';

export class Journal {
  readonly content: JournalContent;
  readonly #inTurn = inTurn();
  #generation: string;
  #saved: string;

  private constructor({ content, generation }: Document<JournalContent>) {
    this.content = content ?? { groups: {}, templates: {} };
    this.#generation = generation;
    this.#saved = JSON.stringify(this.content);
  }

  static async read(store: Store): Promise<Journal> {
    return new Journal(await readDocument(store, JOURNAL));
  }

  async isCurrent(store: Store): Promise<boolean> {
    return (await readDocument(store, JOURNAL)).generation === this.#generation;
  }

  /** Writes `content` if it has changed. The caller holds the lock. */
  save(store: Store): Promise<void> {
    return this.#inTurn(async () => {
      const text = JSON.stringify(this.content);
      if (text === this.#saved) return;
      this.#generation = await writeDocument(store, JOURNAL, this.content);
      this.#saved = text;
    });
  }
}
