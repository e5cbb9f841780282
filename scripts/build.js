import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { manifestIn } from './licences.js';
import { buildLintBundle } from './lint-package/build.js';
import { LINT_LIBRARIES } from './lint-package/packages.js';

const common = {
  outdir: 'dist',
  bundle: true,
  // Split at each `import()`, so that a command loads only what it uses.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
};

const mainAsBuilt = {
  name: 'main-as-built',
  setup: (built) =>
    built.onResolve({ filter: /\/main\.ts$/ }, () => ({ path: './cli/main.js', external: true })),
};

async function buildCommand() {
  await build({
    ...common,
    entryPoints: { 'cli/main': 'src/cli/main.ts' },
    chunkNames: 'cli/[name]-[hash]',
    // These load faster bundled than one file at a time. The lint bundle's build writes their licences.
    external: Object.keys(manifestIn('.').dependencies).filter((name) => !LINT_LIBRARIES.includes(name)),
    // Less to parse at start-up. Names are kept, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    // Some of them are CommonJS, and require Node's own modules.
    banner: { js: 'const require = (name) => process.getBuiltinModule(name);' },
  });
  // On its own, or it would load a chunk of the bundler's helpers at every start.
  await build({
    ...common,
    entryPoints: ['src/cli/bin/kuberoll.ts'],
    splitting: false,
    plugins: [mainAsBuilt],
  });
  chmodSync('dist/kuberoll.js', 0o755);
}

/** Built apart from the command, since every chunk that they shared would be one more file at start-up. */
async function buildLibrary() {
  await build({
    ...common,
    entryPoints: ['src/index.ts'],
    chunkNames: 'library/[name]-[hash]',
    packages: 'external',
  });
  const declarations =
    '--noEmit false --declaration --emitDeclarationOnly --noCheck --rootDir src --outDir dist/types';
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...declarations.split(' ')], {
    stdio: 'inherit',
  });
  // Later releases add codes, so to a program that uses the library a code is any string.
  writeFileSync('dist/types/core/codes.d.ts', 'export type Code = string;\n');
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildCommand(), buildLintBundle(resolve('dist'))]);
await buildLibrary();
