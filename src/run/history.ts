import { timestamp } from '../core/clock.ts';
import { isMapping } from '../core/collections.ts';
import { withDeadline } from '../core/deadline.ts';
import { SECOND } from '../core/duration.ts';
import { KuberollError, messageOf, Refusal } from '../core/errors.ts';
import type { Event } from '../core/events.ts';
import { errorsIn } from '../core/findings.ts';
import { warn } from '../core/report.ts';
import { headline } from '../core/secrets.ts';
import { revise, type Session } from '../session/session.ts';
import {
  editHistory,
  type PastRun,
  runOf,
  withHolder,
  withoutOthersRunning,
  withRun,
} from '../state/history.ts';
import type { Holder, Position } from '../state/lock.ts';

export type Intention = Pick<PastRun, 'summary' | 'version' | 'flags' | 'resume' | 'plan'>;
type Ending = Pick<PastRun, 'outcome' | 'reason'>;

const WRITE_TIMEOUT_MS = 15 * SECOND;
const MOST_NAMES = 10;

/** It outlives an interrupt, and never throws: no run stops over its history. False if it failed. */
function tryToEdit(session: Session, edit: Parameters<typeof editHistory>[1]): Promise<boolean> {
  return withDeadline(new AbortController().signal, WRITE_TIMEOUT_MS, (signal) =>
    editHistory(revise(session, { signal, emit: () => undefined }).store, edit),
  ).then(
    () => true,
    (error: unknown) => {
      const remedy = (error instanceof KuberollError && error.remedy) || 'The run itself is not affected.';
      warn(session, 'history', `The history was not written: ${messageOf(error)}`, remedy);
      return false;
    },
  );
}

/** Before a dead run's lock goes, since that is all that tells where it was. */
export async function recordKilled(session: Session, holder: Holder): Promise<void> {
  if (!holder.state) await tryToEdit(session, (runs = []) => withHolder(runs, holder, false));
}

/** One run's entry in the history. */
export class HistoryEntry {
  position?: Position;
  /** Whether it has got as far as its first change. */
  hasBegun = false;
  #run?: PastRun;
  #isWritten = false;

  constructor(
    private readonly session: Session,
    private readonly intention: Intention,
  ) {}

  /** Only names and counts are kept: a step's words may quote a console or a hook. */
  follow(event: Event): void {
    if (event.kind === 'progress') {
      const { done, total, active } = event;
      // The machines that it was working on matter after it has let go of them.
      const at =
        active.length > 0 || done === total ? active.slice(0, MOST_NAMES) : (this.position?.at ?? []);
      this.position = done === total && at.length === 0 ? undefined : { at, done, total };
    } else if (event.kind === 'step' && this.position?.total === undefined) {
      this.position = { at: [event.subject] };
    }
  }

  async start(holder: Holder): Promise<void> {
    const run = (this.#run = { ...runOf(holder), ...this.intention });
    this.#isWritten = await tryToEdit(this.session, (runs = []) => withRun(withoutOthersRunning(runs), run));
  }

  /** Every command's result tells in the same way that it is paused, or done only in part. */
  succeed(result: unknown): Promise<void> {
    const { status, paused } = isMapping(result) ? result : {};
    const outcome = paused ? 'paused' : status === 'partial' ? status : 'done';
    const reason = isMapping(paused) ? { message: headline(String(paused.reason)) } : undefined;
    // It left no machine half-way.
    this.position &&= { ...this.position, at: [] };
    return this.#end({ outcome, reason });
  }

  fail(error: unknown): Promise<void> {
    if (this.session.signal.aborted) return this.#end({ outcome: 'interrupted' });
    // Anything but our own error may quote a request.
    const { code, message } =
      (error instanceof Refusal && errorsIn(error.findings)[0]) ||
      (error instanceof KuberollError ? error : { code: 'internal', message: 'A fault in kuberoll.' });
    return this.#end({
      outcome: this.hasBegun ? 'failed' : 'refused',
      reason: { code, message: headline(message) },
    });
  }

  async #end(ending: Ending): Promise<void> {
    if (!this.#run) return;
    const endedAt = timestamp(this.session.clock);
    const position = ending.outcome === 'done' ? undefined : this.position;
    const run = { ...this.#run, ...ending, endedAt, position };
    // A history that has gone since was deleted with the cluster, and must not come back.
    const mayCreate = !this.#isWritten && !this.session.command.includes('down');
    await tryToEdit(this.session, (runs) => (runs || mayCreate ? withRun(runs ?? [], run) : undefined));
  }
}
