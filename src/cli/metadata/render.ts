import { grouped } from '../../core/words.ts';
import { render, type RenderOptions } from '../../lint/render.ts';
import { inTerminal } from '../host.ts';
import { table } from '../style.ts';

export function run(options: RenderOptions & { json?: boolean }): Promise<void> {
  return inTerminal({ ...options, offline: true }, async (host) => {
    const { files, findings } = await render(options, host);
    if (options.json) return host.print(JSON.stringify({ ok: true, files, findings }, undefined, 2));
    for (const finding of findings) host.emit({ kind: 'finding', finding });
    const rows = files.map(({ path, bytes, form }) => [path, grouped(bytes), form]);
    host.print(table([['FILE', 'BYTES', 'FORM'], ...rows], [1]));
  });
}
