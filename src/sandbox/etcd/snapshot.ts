import { createHash } from 'node:crypto';
import { tryJson } from '../../core/json.ts';

const PAGE = 4096;
const HASH = 32;

const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest();

/** Shaped like etcd's: whole pages, then their SHA-256. The pages hold JSON, where etcd's hold a B+ tree. */
export function snapshotOf(contents: unknown): Buffer {
  const text = Buffer.from(JSON.stringify(contents));
  const pages = Buffer.concat([text, Buffer.alloc(PAGE - (text.length % PAGE), ' ')]);
  return Buffer.concat([pages, sha256(pages)]);
}

/** `undefined` if the hash is wrong or missing, or the pages are not the sandbox's. */
export function contentsOf(snapshot: Buffer): unknown {
  const pages = snapshot.subarray(0, -HASH);
  return sha256(pages).equals(snapshot.subarray(-HASH)) ? tryJson(pages.toString()) : undefined;
}
