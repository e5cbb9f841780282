import { systemClock } from '../core/clock.ts';
import { failure, KuberollError, messageOf, Refusal } from '../core/errors.ts';
import type { Event } from '../core/events.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { guardExitAfterHangUp, treatStdoutAsLog } from './output.ts';
import { Progress } from './progress.ts';
import { formatFinding } from './style.ts';

export const EXIT = { done: 0, failed: 1, partial: 2, interrupted: 130 } as const;

export interface HostOptions {
  yes?: boolean;
  json?: boolean;
  /** With `json`, events go to stdout too, one object a line. */
  streamsEvents?: boolean;
  /** It has nothing to clean up, so a signal ends it at once. */
  offline?: boolean;
}

export interface Host extends Runtime {
  /** A result, on stdout. */
  print: (text: string) => void;
}

/** Runs a command in this process: signals, progress, questions, errors and the exit code. */
export async function inTerminal(
  options: HostOptions,
  command: (host: Host) => Promise<number | void>,
): Promise<void> {
  const progress = new Progress(process.stderr);
  const print = (text: string) => {
    progress.clear();
    process.stdout.write(`${text}\n`);
  };
  const emit = (event: Event) => {
    if (options.json && options.streamsEvents) print(JSON.stringify({ time: new Date(), ...event }));
    else progress.show(event);
  };
  const signal = interruption(options);
  const confirm = async (question: string) => {
    treatStdoutAsLog();
    progress.clear();
    return options.yes === true || ask(question, signal);
  };

  if (options.streamsEvents) treatStdoutAsLog();
  if (!options.offline) await Promise.all([collectGarbageSooner(), guardExitAfterHangUp()]);

  try {
    const host = { env: process.env, cwd: process.cwd(), clock: systemClock, signal, emit, confirm, print };
    process.exitCode = (await command(host)) ?? EXIT.done;
  } catch (error) {
    progress.clear();
    const findings = signal.aborted ? [INTERRUPTED] : explain(error);
    for (const finding of findings) process.stderr.write(`${formatFinding(process.stderr, finding)}\n`);
    if (options.json) print(JSON.stringify({ kind: 'failure', ok: false, findings }));
    process.exitCode = signal.aborted ? EXIT.interrupted : EXIT.failed;
  }
  progress.clear();
}

/** With memory to spare, V8 lets the pages of a large cluster's pod list pile up to several times what is kept. */
async function collectGarbageSooner(): Promise<void> {
  (await import('node:v8')).setFlagsFromString('--heap-growing-percent=50');
}

const INTERRUPTED: Finding = {
  severity: 'error',
  code: 'interrupted',
  message: 'Interrupted.',
  remedy: 'Run the same command again to carry on.',
};

function explain(error: unknown): Finding[] {
  if (error instanceof Refusal) return error.findings;
  if (error instanceof KuberollError) {
    return [{ severity: 'error', code: error.code, message: error.message, remedy: error.remedy }];
  }
  // Never the whole object: a client's error can hold the request, secrets and all.
  const message = process.env.KUBEROLL_DEBUG && error instanceof Error ? `${error.stack}` : messageOf(error);
  const remedy = 'This is a fault in kuberoll. Set KUBEROLL_DEBUG=1 to see where, and please report it.';
  return [{ severity: 'error', code: 'internal', message, remedy }];
}

/** The first SIGINT or SIGTERM asks the command to stop; a second ends the process at once. */
function interruption({ offline }: HostOptions): AbortSignal {
  const controller = new AbortController();
  let signals = 0;
  const stop = () => (offline || ++signals > 1 ? process.exit(EXIT.interrupted) : controller.abort());
  process.on('SIGINT', stop);
  // A handler has to wait for a busy parser, so the signals that supervisors send get none there.
  if (offline) return controller.signal;
  process.on('SIGTERM', stop);
  // Node undoes nohup's ignoring of SIGHUP, so nohup is known by its other effect: no output goes to a terminal.
  const isOnTerminal = process.stdout.isTTY || process.stderr.isTTY;
  // One dropped connection can send several, so a hang-up never counts towards ending at once.
  process.on('SIGHUP', () => isOnTerminal && controller.abort());
  return controller.signal;
}

async function ask(question: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY) {
    throw failure(
      'needs-confirmation',
      `There is no terminal to ask: ${question}`,
      'Nothing was changed. Pass --yes to go ahead.',
    );
  }
  const { answerTo } = await import('./question.ts');
  return /^y(es)?$/i.test(await answerTo(question, process.stderr, signal));
}
