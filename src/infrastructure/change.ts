import type { Change } from '../core/change.ts';
import { locate, nameOf } from '../gce/paths.ts';
import { type Kind, KIND_NAMES } from './inventory.ts';

export type { Change };

export const kindInWords = (path: string) => KIND_NAMES[locate(path).collection as Kind];

/** Such as `firewall rule kubernetes-ssh`. */
export const inWords = (path: string) => `${kindInWords(path)} ${nameOf(path)}`;

export function changeTo(action: Change['action'], path: string, ...details: (string | undefined)[]): Change {
  const detail = [locate(path).zone, ...details].filter(Boolean).join(', ') || undefined;
  return { action, kind: kindInWords(path), name: nameOf(path), detail };
}

/** Under the lock, a plan may have shrunk since it was checked, but it must not have grown. */
export function isWithin(changes: Change[], checked: Change[]): boolean {
  const keyOf = ({ kind, name, action }: Change) => `${action === 'keep'} ${kind} ${name}`;
  const known = new Set(checked.map(keyOf));
  return changes.every((change) => change.action === 'keep' || known.has(keyOf(change)));
}
