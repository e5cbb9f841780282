import { failure } from '../../core/errors.ts';
import type { Environment } from '../../core/runtime.ts';
import type { Change } from '../../infrastructure/change.ts';
import { table } from '../style.ts';

export function changeTable(changes: Change[]): string {
  return table(changes.map(({ action, kind, name, detail = '' }) => [action, kind, name, detail]));
}

/** A variable of the originals that holds a count. */
export function countIn(env: Environment, name: string): number | undefined {
  const text = env[name];
  if (!text) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  throw failure('bad-variable', `${name} must be a whole number.`, 'Correct it, or unset it.');
}
