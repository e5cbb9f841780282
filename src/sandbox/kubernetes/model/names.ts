import { createHash, randomInt } from 'node:crypto';

/** Kubernetes leaves out vowels and look-alike digits, so that no name spells a word. */
const LETTERS = 'bcdfghjklmnpqrstvwxz2456789';

export function generatedName(prefix: string, isTaken: (name: string) => boolean): string {
  const name = prefix + Array.from({ length: 5 }, () => LETTERS[randomInt(LETTERS.length)]).join('');
  return isTaken(name) ? generatedName(prefix, isTaken) : name;
}

export function hashOf(value: unknown, length = 10): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}
