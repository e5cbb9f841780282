// The product as it is built, and the adapters that its library does not export.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const inRepo = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const ADAPTERS = {
  'cli/question': 'answerTo',
  'config/spec': 'loadSpec',
  'config/variables': 'VARIABLES',
  'core/clock': 'systemClock',
  'core/wait': 'Pending, waitFor',
  'gce/groups': 'listMembers, setTemplate',
  'infrastructure/inventory': 'Inventory, KIND_NAMES',
  'machine/properties': 'makesSameVms',
  'session/session': 'openSession',
};

const outfile = inRepo('.cache/gce-adapters.js');
await build({
  stdin: {
    contents: Object.entries(ADAPTERS)
      .map(([module, names]) => `export { ${names} } from './${module}.ts';`)
      .join(''),
    resolveDir: inRepo('src'),
  },
  outfile,
  bundle: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
});

export const adapters = await import(outfile);
export const kuberoll = await import(inRepo('dist/index.js'));
