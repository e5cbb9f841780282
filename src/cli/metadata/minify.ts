import { minifyFile, type MinifyOptions } from '../../lint/minify.ts';
import { inTerminal } from '../host.ts';

export function run(options: MinifyOptions & { json?: boolean }): Promise<void> {
  return inTerminal(options, async (host) => {
    const { script, form, bytes, findings } = await minifyFile(options, host);
    for (const finding of findings) host.emit({ kind: 'finding', finding });
    if (options.json) host.print(JSON.stringify({ script, form, bytes: String(bytes) }));
    else process.stdout.write(script);
  });
}
