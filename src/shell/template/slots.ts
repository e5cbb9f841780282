import type { Code } from '../../core/codes.ts';

// A template is first rendered with a marker in place of each value. The result is parsed, which tells where
// each marker stands, and only then is the value written in, escaped for that place.

/** Unicode reserves these two for a program's own use. */
const OPEN = '\uFDD0';
const CLOSE = '\uFDD1';
const MARKER = /\uFDD0(\d+)\uFDD1/g;

export type Scalar = string | number | boolean;

/** Puts the values into text that holds their markers. Throws `Unsafe` or `Unparsable`. */
export type Fill = (marked: string, values: Scalar[]) => string;

/** A value cannot be made safe where it stands. `message` completes "This value …". */
export class Unsafe extends Error {
  constructor(
    readonly slot: number,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

/** The rendered text does not parse, so no place in it is known. */
export class Unparsable extends Error {
  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}

export const marker = (slot: number): string => `${OPEN}${slot}${CLOSE}`;

export const hasMarker = (text: string): boolean => text.includes(OPEN);

export const slotsIn = (text: string): number[] =>
  [...text.matchAll(MARKER)].map((match) => Number(match[1]));

export function replaceMarkers(text: string, write: (slot: number, offset: number) => string): string {
  return text.replace(MARKER, (_, slot: string, offset: number) => write(Number(slot), offset));
}

export const fillVerbatim: Fill = (marked, values) => replaceMarkers(marked, (slot) => String(values[slot]));

/** Holds nothing that quotes, calls or separates, in any language that boots a VM. */
export const isInert = (value: string): boolean => /^[\w.,:/@+=-]*$/.test(value);

/** For a language that we cannot parse. */
export const fillInert: Fill = (marked, values) =>
  replaceMarkers(marked, (slot) => {
    const value = String(values[slot]);
    if (isInert(value)) return value;
    const remedy = 'Escape it yourself and mark it, as in {{ name | json | raw }}.';
    throw new Unsafe(
      slot,
      'holds more than letters, digits and _.,:/@+=-, and the file is neither shell nor YAML',
      remedy,
    );
  });
