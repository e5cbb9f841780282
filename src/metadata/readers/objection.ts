import type { Code } from '../../core/codes.ts';

/** Why a program on the VM would ignore a value or fail on it. It never quotes the value, which may be a secret. */
export interface Objection {
  code: Code;
  /** Completes a sentence that starts with the value's name. */
  problem: string;
  remedy?: string;
  line?: number;
  /** In a multipart message or an archive, from 1. `2.1` is the first part inside the second. */
  part?: string;
}

/** For objections to a piece of a value that starts at `firstLine`. A piece that was decoded has no such line. */
export function withinValue(objections: Objection[], firstLine?: number): Objection[] {
  return objections.map(({ line, ...objection }) => ({
    ...objection,
    line: firstLine && firstLine + (line ?? 1) - 1,
  }));
}

export function withinPart(objections: Objection[], index: number): Objection[] {
  return objections.map(({ part, ...objection }) => ({
    ...objection,
    part: [index + 1, part].filter(Boolean).join('.'),
  }));
}
