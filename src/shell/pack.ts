import { gzip } from 'pako';
import { wrap } from './packed-format.ts';

const OS_FIELD = 9;
const UNIX = 3;

/** A script that unpacks `script` and runs it. pako, unlike Node's zlib, gives the same bytes everywhere. */
export function pack(script: string): string {
  const compressed = Buffer.from(gzip(Buffer.from(script), { level: 9 }));
  compressed[OS_FIELD] = UNIX;
  return wrap(script, compressed.toString('base64'));
}
