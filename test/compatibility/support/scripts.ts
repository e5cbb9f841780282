import { readFileSync } from 'node:fs';
import { pack } from '../../../src/shell/pack.ts';
import { unpack } from '../../../src/shell/unpack.ts';
import { fixture } from './golden.ts';

/** What only today's `up` gives a pool. An upgrade never adds it. */
export const NEW_KEYS = ['kuberoll-reserve'];

/** One of kuberoll's scripts with the first release's bash after its head of values. Any other text as it is. */
export function withReleasedScript(text, limit = 32_768) {
  const [, head, role] =
    /^(#!.*\nexport KUBEROLL_ROLE='?(\w+)[^]*?\n)set -euo pipefail\n/.exec(unpack(text) ?? text) ?? [];
  if (!head) return text;
  const script = head + readFileSync(fixture(`${role}-script.txt`), 'utf8');
  return script.length > limit ? pack(script) : script;
}
