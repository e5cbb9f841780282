import type { StdinOption } from '../../lint/input.ts';

/** This process's stdin, opened only if it is read, and given up at Ctrl-C. */
export function stdinUntil(signal: AbortSignal): StdinOption['stdin'] {
  return () => {
    signal.addEventListener('abort', () => process.stdin.destroy(new Error('Interrupted.')));
    return process.stdin;
  };
}
