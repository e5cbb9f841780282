import { nearestTo } from '../../core/nearest.ts';
import type { Objection } from './objection.ts';

/** A key that does not look like a name may be a line of a secret that lost its indentation, and is not shown. */
export function unknownKey(key: string, known: string[], reader: string): Omit<Objection, 'code'> {
  const isName = /^[A-Za-z_][A-Za-z_-]{0,39}\d?$/.test(key);
  const nearest = isName ? nearestTo(key, known) : undefined;
  return {
    problem: `has ${isName ? `the top-level key ${key}` : 'a top-level key'}, which ${reader} does not know`,
    remedy: nearest ? `Did you mean ${nearest}?` : 'It is ignored. Check its spelling and its indentation.',
  };
}
