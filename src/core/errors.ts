import type { Code } from './codes.ts';
import { isMapping } from './collections.ts';
import { errorsIn, type Finding } from './findings.ts';

export interface ErrorDetails {
  /** What the user can do about it, as a full sentence. */
  remedy?: string;
  /** Trying the same thing again may succeed. */
  transient?: boolean;
}

/** A failure in words, with a stable code. It never holds a client's own error, which may quote secrets. */
export class KuberollError extends Error {
  override readonly name: string = 'KuberollError';
  readonly code: Code;
  readonly remedy?: string;
  readonly transient: boolean;

  constructor(code: Code, message: string, { remedy, transient = false }: ErrorDetails = {}) {
    super(message);
    this.code = code;
    this.remedy = remedy;
    this.transient = transient;
  }
}

export const failure = (code: Code, message: string, remedy?: string) =>
  new KuberollError(code, message, { remedy });

/** Ours, or one of Node's, such as `ENOENT`. */
type AnyCode = Code | `E${string}`;

/** Checks failed before anything was changed. */
export class Refusal extends KuberollError {
  override readonly name = 'Refusal';
  readonly findings: Finding[];

  constructor(findings: Finding[]) {
    const messages = errorsIn(findings).map((finding) => finding.message);
    super('refused', messages.join('\n'));
    this.findings = findings;
  }
}

export function refuseOnErrors(findings: Finding[]): void {
  if (errorsIn(findings).length > 0) throw new Refusal(findings);
}

export function hasCode(error: unknown, ...codes: AnyCode[]): boolean {
  return isMapping(error) && codes.some((code) => code === error.code);
}

export function messageOf(error: unknown): string {
  const hasMessage = typeof error === 'object' && error !== null && 'message' in error;
  return String(hasMessage ? error.message : error);
}

/** Its message without the full stop, to go inside a sentence. */
export const clauseOf = (error: unknown) => messageOf(error).replace(/\.$/, '');

/** The result, or `undefined` if it failed with one of `codes`. */
export async function unless<T>(codes: AnyCode[], work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** The result, or the failure in its place, for what can go on without. */
export function orFailure<T>(work: Promise<T>): Promise<T | KuberollError> {
  return work.catch((error: unknown) => (error instanceof KuberollError ? error : Promise.reject(error)));
}
