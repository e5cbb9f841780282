import { gzipSync } from 'node:zlib';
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

/**
 * The size of `pack(script)`, for a report. pako follows the zlib that Node bundles, which is ten times as fast.
 * A Node that is linked to the system's zlib compresses differently.
 */
export function packedSize(script: string): number {
  const isSameZlib = !process.config.variables.node_shared_zlib;
  const packed = isSameZlib ? wrap(script, gzipSync(script, { level: 9 }).toString('base64')) : pack(script);
  return Buffer.byteLength(packed);
}
