import type { Code } from './codes.ts';
import { MINUTE, SECOND } from './duration.ts';
import { KuberollError, messageOf, orFailure, refuseOnErrors } from './errors.ts';
import { type Finding, warning } from './findings.ts';
import type { Runtime } from './runtime.ts';

type Reporter = Pick<Runtime, 'emit'>;

/** Refuses with all the findings if one is an error, and otherwise shows them. */
export function report({ emit }: Reporter, findings: Finding[]): void {
  refuseOnErrors(findings);
  for (const finding of findings) emit({ kind: 'finding', finding });
}

/** `cause` is an error or a sentence. */
export function warn(reporter: Reporter, code: Code, cause: unknown, remedy: string): void {
  report(reporter, [warning(code, messageOf(cause), remedy)]);
}

/** Tells of a step. `subject` is a resource's name, path or URL. */
export function say({ emit }: Reporter, subject: string, message: string): void {
  emit({ kind: 'step', subject: subject.replace(/^(https:.*\/)?projects\/.*\//, ''), message });
}

/** For a wait's `onPending`. It speaks after a second, then when the cause changes, and otherwise once a minute. */
export function narrator(runtime: Pick<Runtime, 'emit' | 'clock'>, subject: string) {
  const { clock } = runtime;
  let last: { at: number; seen?: string } = { at: clock.now() };
  return (what: string, seen: string): void => {
    const quiet = last.seen === undefined ? SECOND : last.seen === seen ? MINUTE : 10 * SECOND;
    if (clock.now() - last.at < quiet) return;
    last = { at: clock.now(), seen };
    say(runtime, subject, `waiting for ${what}: ${seen}`);
  };
}

/** For work that may fail without stopping the run. */
export async function orWarn(
  reporter: Reporter,
  code: Code,
  remedy: string,
  work: () => Promise<unknown>,
): Promise<void> {
  const outcome = await orFailure(work());
  if (outcome instanceof KuberollError) warn(reporter, code, outcome, remedy);
}
