import type { Code } from './codes.ts';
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
