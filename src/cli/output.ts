import { closeSync } from 'node:fs';
import { hasCode } from '../core/errors.ts';

let isLog = false;

/** From now on, stdout only reports on changes, and the exit code says how those went. */
export function treatStdoutAsLog(): void {
  isLog = true;
}

/** Output that cannot be written never stops a command. A result that is lost does fail it, at its end. */
export function guardOutput(): void {
  let failure: Error | undefined;
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: Error) => {
    const hasNoReader = hasCode(error, 'EPIPE') || process.stdout.isTTY;
    if (!hasNoReader) failure ??= error;
  });
  process.on('exit', () => {
    if (!failure) return;
    process.stderr.write(`Some output is lost, since stdout could not be written: ${failure.message}.\n`);
    if (!isLog) process.exitCode ||= 1;
  });
}

/** As it exits, Node restores each terminal's settings, and aborts if the terminal has hung up. It skips a closed one. */
export async function guardExitAfterHangUp(): Promise<void> {
  const { isatty } = await import('node:tty');
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  process.on('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}
