import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { readConfigFile } from '../../config/file.ts';
import { validate } from '../../config/validate.ts';
import { failure, hasCode, messageOf } from '../../core/errors.ts';
import { openSandbox } from '../../sandbox/sandbox.ts';
import { scenarioSchema } from '../../sandbox/scenario.ts';
import { shellQuote } from '../../shell/quote.ts';
import { EXIT, type Host, inTerminal } from '../host.ts';

export function sandbox(
  [program, ...args]: string[],
  options: { scenario?: string; dir?: string },
): Promise<void> {
  return inTerminal({}, async (host) => {
    const box = await openSandbox(options.scenario ? await readScenario(options.scenario) : {}, {
      dir: options.dir,
      baseDir: dirname(resolve(options.scenario ?? 'scenario.yaml')),
      onCrash: (error) => process.stderr.write(`The sandbox failed: ${messageOf(error)}\n`),
    });
    try {
      host.signal.throwIfAborted();
      if (program) return await run(host, program, args, box.env);
      process.stderr.write(
        `The sandbox is ready; Ctrl-C ends it. To use it:\n  . ${shellQuote(join(box.dir, 'env'))}\n`,
      );
      await once(host.signal, 'abort');
      return EXIT.interrupted;
    } finally {
      await box.close();
    }
  });
}

async function readScenario(file: string) {
  const { data, locate } = await readConfigFile(file);
  return validate(scenarioSchema, data, (path) => ({ file, ...locate(path) }));
}

async function run(
  host: Host,
  program: string,
  args: string[],
  variables: Record<string, string>,
): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...host.env, ...variables } });
  // A terminal sends Ctrl-C to the command as well, and a second one would cut its cleanup short.
  const passed: NodeJS.Signals[] = process.stdin.isTTY ? ['SIGTERM'] : ['SIGTERM', 'SIGINT', 'SIGHUP'];
  for (const signal of passed) process.on(signal, () => child.kill(signal));
  try {
    const [status, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
    return signal === null ? status : 128 + constants.signals[signal];
  } catch (error) {
    const reason = hasCode(error, 'ENOENT') ? 'there is no such program' : messageOf(error);
    throw failure(
      'bad-command',
      `Cannot run ${program}: ${reason}.`,
      'Name a program on the PATH, or give its path.',
    );
  }
}
