import { createInterface } from 'node:readline/promises';

/** The line that the user types, or nothing if the input ends first. */
export async function answerTo(
  question: string,
  output: NodeJS.WriteStream,
  signal: AbortSignal,
): Promise<string> {
  // Not in terminal mode, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, output, terminal: false });
  const closed = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  try {
    return (await Promise.race([lines.question(`${question} [y/N] `, { signal }), closed])).trim();
  } finally {
    lines.close();
  }
}
