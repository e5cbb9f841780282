import { minifyFile, type MinifyOptions } from '../../lint/minify.ts';
import { printableJson } from '../printable.ts';
import { runOffline, showFindings } from './offline.ts';
import { stdinUntil } from './stdin.ts';

export function run(options: MinifyOptions & { json?: boolean }): Promise<void> {
  return runOffline(options, async (host) => {
    const stdin = stdinUntil(host.signal);
    const { script, form, bytes, findings } = await minifyFile({ ...options, stdin }, host);
    showFindings(host, findings);
    if (options.json) host.print(printableJson({ script, form, bytes: String(bytes) }));
    else process.stdout.write(script);
  });
}
