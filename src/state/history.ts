import { z } from 'zod';
import { by } from '../core/collections.ts';
import { retryOnConflict } from '../core/retry.ts';
import { type DocumentKind, readDocument, writeDocument } from './document.ts';
import { type Holder, isAlive, LEASE_MS, LOCK, positionSchema } from './lock.ts';
import type { Store, StoreReader } from './store.ts';

export type Outcome =
  | 'running'
  | 'done'
  | 'partial'
  | 'paused'
  /** It took the lock, and then found a reason not to begin. */
  | 'refused'
  | 'failed'
  | 'interrupted'
  | 'killed';

// Loose, so that what a later release adds survives this one's rewriting the file.
const runSchema = z.looseObject({
  /** That of its lock. */
  id: z.string(),
  command: z.string(),
  by: z.string(),
  startedAt: z.string(),
  endedAt: z.string().optional(),
  outcome: z.string().transform((outcome) => outcome as Outcome),
  /** What it set out to do. */
  summary: z.string().optional(),
  /** The Kubernetes version that it moves machines to. */
  version: z.string().optional(),
  /** The flags that set its pace and its waivers, as a shell would take them. */
  flags: z.string().optional(),
  /** The command that carries it on, where that takes more than its name. */
  resume: z.string().optional(),
  /** The id of the saved plan that it carries out. */
  plan: z.string().optional(),
  position: positionSchema.optional(),
  reason: z.object({ code: z.string().optional(), message: z.string() }).optional(),
});

export type PastRun = z.output<typeof runSchema>;

const HISTORY: DocumentKind<{ runs: PastRun[] }> = {
  name: 'history.json',
  format: 1,
  schema: z.object({ runs: z.array(runSchema).default([]) }),
  remedy: 'Move it aside to start a new history. No upgrade needs it to resume.',
};

export const MOST_RUNS = 200;

export function runOf({ id, command, user, host, since, position }: Holder): PastRun {
  return { id, command, by: `${user}@${host}`, startedAt: since, outcome: 'running', position };
}

const newestFirst = (runs: PastRun[]) => runs.toSorted(by(({ startedAt }) => startedAt)).reverse();

export const withRun = (runs: PastRun[], run: PastRun) =>
  newestFirst([...runs.filter(({ id }) => id !== run.id).reverse(), run]).slice(0, MOST_RUNS);

/** With what the lock says of its holder. A run that died was last seen when it renewed its lease. */
export function withHolder(runs: PastRun[], holder: Holder, isRunning: boolean): PastRun[] {
  const known = runs.find(({ id }) => id === holder.id) ?? runOf(holder);
  // A copy stands for a run whose history is with its own state.
  if (holder.state || known.outcome !== 'running') return runs;
  const endedAt = new Date(Date.parse(holder.expires) - LEASE_MS).toISOString();
  return withRun(runs, {
    ...known,
    position: holder.position,
    ...(!isRunning && { outcome: 'killed', endedAt }),
  });
}

/** Only the holder of the lock can still be running. */
export const withoutOthersRunning = (runs: PastRun[], holderId?: string) =>
  runs.map((run): PastRun =>
    run.outcome === 'running' && run.id !== holderId ? { ...run, outcome: 'killed' } : run,
  );

/** A backup says nothing of why the cluster is as it is, and neither does a run that ended before it began. */
export const lastChange = (runs: PastRun[]) =>
  runs.find(
    ({ command, outcome, summary }) =>
      command !== 'etcd snapshot' && outcome !== 'refused' && (outcome !== 'killed' || summary),
  );

/** Newest first. */
export async function readHistory(store: StoreReader, now: number): Promise<PastRun[]> {
  // In this order, a run that starts in between is not taken for one that has died.
  const { runs = [] } = (await readDocument(store, HISTORY)).content ?? {};
  const { content: holder } = await readDocument(store, LOCK);
  return withoutOthersRunning(holder ? withHolder(runs, holder, isAlive(holder, now)) : runs, holder?.id);
}

/**
 * Needs no lock: it writes only over what it has read, and starts again if someone was quicker.
 * `edit` gets `undefined` where there is no history, and answers so to write nothing.
 */
export function editHistory(store: Store, edit: (runs?: PastRun[]) => PastRun[] | undefined): Promise<void> {
  return retryOnConflict(['precondition-failed'], async () => {
    const { content, generation } = await readDocument(store, HISTORY);
    const runs = edit(content?.runs);
    if (runs && runs !== content?.runs) await writeDocument(store, HISTORY, { runs }, generation);
  });
}
