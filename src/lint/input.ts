import { resolve } from 'node:path';
import { failure } from '../core/errors.ts';
import { MOST_INPUT_BYTES, readBytes, tooLarge } from '../core/text.ts';

export const STDIN = '-';

export interface StdinOption {
  /** Opens what the file `-` stands for. */
  stdin?: () => AsyncIterable<Uint8Array>;
}

export const shown = (file: string): string => (file === STDIN ? 'stdin' : file);

export async function readInput(
  file: string,
  { cwd, stdin }: StdinOption & { cwd: string },
  most = MOST_INPUT_BYTES,
): Promise<Buffer> {
  if (file !== STDIN) return readBytes(resolve(cwd, file), file, most);
  if (!stdin) throw failure('unreadable-file', 'No file is named, and there is no stdin to read.');
  const chunks: Uint8Array[] = [];
  let total = 0;
  for await (const chunk of stdin()) {
    total += chunk.length;
    if (total > most) throw tooLarge(shown(file), most);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
