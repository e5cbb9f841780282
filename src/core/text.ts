import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import Encoding from 'encoding-japanese';
import type { Code } from './codes.ts';
import { hasCode, messageOf, Refusal } from './errors.ts';
import { positionAt } from './position.ts';

export const MIB = 1024 * 1024;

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

function refusal(code: Code, file: string, problem: string, remedy?: string): Refusal {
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

/** The one decoder. The first code unit tells UTF-16, with or without a byte order mark, from UTF-8. */
function decode(bytes: Uint8Array): { raw: string; isUtf16: boolean } {
  const utf16 = Encoding.detect(bytes.subarray(0, 2), ['UTF16LE', 'UTF16BE']);
  const label = utf16 ? utf16.replace('UTF', 'UTF-') : 'UTF-8';
  return { raw: new TextDecoder(label, { ignoreBOM: true }).decode(bytes), isUtf16: Boolean(utf16) };
}

const withoutBom = (raw: string) => raw.replace(/^\uFEFF+/, '');

/** For text that is never shipped or written back, so that a stray byte in a comment does no harm. */
export const decodeLeniently = (bytes: Uint8Array) => withoutBom(decode(bytes).raw);

/** Text from a file as any editor saves it. Refuses what is not text. */
export function decodeText(bytes: Uint8Array, file: string): Decoded {
  const { raw, isUtf16 } = decode(bytes);
  if (raw.includes('\0') || (isUtf16 && bytes.length % 2 === 1)) {
    throw refusal('not-text', file, 'is not text: it holds a NUL byte');
  }
  if (!isUtf16 && !isUtf8(bytes)) {
    const { line } = positionAt(raw, raw.indexOf('\uFFFD'));
    throw refusal('not-text', file, `is not UTF-8 text: line ${line} holds other bytes`, 'Save it as UTF-8.');
  }
  const decoded = withoutBom(raw);
  const text = withUnixLineEnds(decoded);
  const quirks: Quirk[] = [];
  if (isUtf16) quirks.push('UTF-16');
  else if (decoded !== raw) quirks.push('BOM');
  if (text !== decoded) quirks.push('CRLF');
  return { decoded, text, quirks };
}

export function readText(path: string, shownAs = path, most = MOST_INPUT_BYTES): string {
  return decodeText(readBytes(path, shownAs, most), shownAs).text;
}

/** The first line tells how a file ends its lines. In an LF file, a CR is data. */
function withUnixLineEnds(text: string): string {
  const firstEnd = text.indexOf('\n');
  if (firstEnd === -1) return text.replaceAll('\r', '\n');
  return text[firstEnd - 1] === '\r' ? text.replaceAll('\r\n', '\n') : text;
}
