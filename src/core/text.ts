import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { hasCode, messageOf, Refusal } from './errors.ts';

const MIB = 1024 * 1024;

/** Sixteen times the most that one metadata value can hold. */
export const MOST_INPUT_BYTES = 4 * MIB;

/** How a file differed from plain UTF-8 with LF line ends. */
export type Quirk = 'CRLF' | 'BOM' | 'UTF-16';

export interface Decoded {
  /** Unicode with no byte order mark, and the file's own line ends. */
  decoded: string;
  /** The same with LF line ends. */
  text: string;
  quirks: Quirk[];
}

function refusal(code: string, file: string, problem: string, remedy?: string): Refusal {
  return new Refusal([{ severity: 'error', code, message: `${file} ${problem}.`, remedy, file }]);
}

/** Reads a file or a pipe, and stops as soon as there is too much. */
export function readBytes(path: string, shownAs: string, most = MOST_INPUT_BYTES): Buffer {
  const chunks: Buffer[] = [];
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    for (let total = 0; total <= most;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const size = readSync(descriptor, chunk);
      if (size === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, size));
      total += size;
    }
  } catch (error) {
    throw refusal('unreadable-file', shownAs, whyUnreadable(error));
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  throw tooLarge(shownAs, most);
}

export function tooLarge(file: string, most = MOST_INPUT_BYTES): Refusal {
  return refusal('input-too-large', file, `is larger than ${most / MIB} MiB, the most that kuberoll reads`);
}

function whyUnreadable(error: unknown): string {
  if (hasCode(error, 'ENOENT', 'ENOTDIR')) return 'does not exist';
  if (hasCode(error, 'EISDIR')) return 'is a directory, not a file';
  if (hasCode(error, 'EACCES', 'EPERM')) return 'cannot be read: permission denied';
  return `cannot be read: ${messageOf(error)}`;
}

/** Text from a file as any editor saves it. Refuses what is not text. */
export function decodeText(bytes: Uint8Array, file: string): Decoded {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const utf16 = fromUtf16(buffer);
  const raw = utf16 ?? buffer.toString();
  if (raw.includes('\0')) throw refusal('not-text', file, 'is not text: it holds a NUL byte');
  if (utf16 === undefined && !isUtf8(buffer)) {
    const line = raw.slice(0, raw.indexOf('\uFFFD')).split('\n').length;
    throw refusal('not-text', file, `is not UTF-8 text: line ${line} holds other bytes`, 'Save it as UTF-8.');
  }
  const decoded = raw.replace(/^\uFEFF+/, '');
  const text = withUnixLineEnds(decoded);
  const quirks: Quirk[] = [];
  if (utf16 !== undefined) quirks.push('UTF-16');
  else if (decoded !== raw) quirks.push('BOM');
  if (text !== decoded) quirks.push('CRLF');
  return { decoded, text, quirks };
}

/** Known by its byte order mark, or by two ASCII characters at its start. */
function fromUtf16(buffer: Buffer): string | undefined {
  if (buffer.length % 2 === 1) return undefined;
  const start = buffer.toString('hex', 0, 4);
  if (/^(fffe|((?!00)[0-7].00){2})/.test(start)) return buffer.toString('utf16le');
  if (/^(feff|(00(?!00)[0-7].){2})/.test(start)) return Buffer.from(buffer).swap16().toString('utf16le');
  return undefined;
}

/** The first line tells how a file ends its lines. In an LF file, a CR is data. */
function withUnixLineEnds(text: string): string {
  const firstEnd = text.indexOf('\n');
  if (firstEnd === -1) return text.replaceAll('\r', '\n');
  return text[firstEnd - 1] === '\r' ? text.replaceAll('\r\n', '\n') : text;
}
