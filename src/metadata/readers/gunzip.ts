import { gunzipSync } from 'node:zlib';
import { MOST_INPUT_BYTES } from '../../core/text.ts';

/** The text in gzipped bytes, or nothing if they are damaged or hold more than `most` bytes. */
export function gunzipped(bytes: Uint8Array, most = MOST_INPUT_BYTES): string | undefined {
  try {
    return gunzipSync(bytes, { maxOutputLength: most }).toString();
  } catch {
    return undefined;
  }
}
