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
