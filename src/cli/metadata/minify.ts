import { minifyFile, type MinifyOptions } from '../../lint/minify.ts';
import { inTerminal } from '../host.ts';
import { tuneForShortRun } from './short-run.ts';
import { stdinUntil } from './stdin.ts';

export function run(options: MinifyOptions & { json?: boolean }): Promise<void> {
  tuneForShortRun();
  return inTerminal({ ...options, offline: true }, async (host) => {
    const stdin = stdinUntil(host.signal);
    const { script, form, bytes, findings } = await minifyFile({ ...options, stdin }, host);
    for (const finding of findings) host.emit({ kind: 'finding', finding });
    if (options.json) host.print(JSON.stringify({ script, form, bytes: String(bytes) }));
    else process.stdout.write(script);
  });
}
