import { grouped } from '../../core/words.ts';
import { render, type RenderOptions } from '../../lint/render.ts';
import { printable, printableJson } from '../printable.ts';
import { table } from '../style.ts';
import { runOffline, showFindings } from './offline.ts';

export function run(options: RenderOptions & { json?: boolean }): Promise<void> {
  return runOffline(options, async (host) => {
    const { files, findings } = await render(options, host);
    if (options.json) return host.print(printableJson({ ok: true, files, findings }, 2));
    showFindings(host, findings);
    const rows = files.map(({ path, bytes, form }) => [printable(path), grouped(bytes), form]);
    host.print(table([['FILE', 'BYTES', 'FORM'], ...rows], [1]));
  });
}
