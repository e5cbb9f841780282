import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

// Straight from the source, since a process for each of a thousand scripts would take minutes.
const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL('../../src/shell/minify.ts', import.meta.url))],
  bundle: true,
  format: 'esm',
  platform: 'node',
  write: false,
});

export const { minify } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
