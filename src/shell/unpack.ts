import { gunzipSync } from 'node:zlib';
import { isPacked, payloadOf, wrap } from './packed-format.ts';

const MOST_BYTES = 64 * 1024 * 1024;

/** The script that `pack` was given, or nothing if `text` is not a whole, unaltered packed script. */
export function unpack(text: string): string | undefined {
  if (!isPacked(text)) return undefined;
  const payload = payloadOf(text);
  try {
    const script = gunzipSync(Buffer.from(payload, 'base64'), { maxOutputLength: MOST_BYTES }).toString();
    return wrap(script, payload).trimEnd() === text.trimEnd() ? script : undefined;
  } catch {
    return undefined;
  }
}
