// Builds the lint bundle, and the package `kuberoll-lint` around it. It imports esbuild only from the folder given.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { licencesOf, manifestIn } from '../licences.js';
import { LINT_LIBRARIES } from './packages.js';

const ROOT = resolve(import.meta.dirname, '../..');
const OWN_MODULES = join(ROOT, 'node_modules');

function bundle(nodeModules, options) {
  const { build } = createRequire(import.meta.url)(join(nodeModules, 'esbuild'));
  return build({
    absWorkingDir: ROOT,
    nodePaths: [nodeModules],
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    logLevel: 'warning',
    ...options,
  });
}

/** Imported as `{ z }`, zod is kept whole, with every language's messages, and takes longer to load. */
const shakeableZod = {
  name: 'shakeable-zod',
  setup: (build) =>
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
      loader: 'ts',
    })),
};

/** Writes into `dist` the file that src/cli/bin/lint-bundle.ts runs, its code cache, and its libraries' licences. */
export async function buildLintBundle(dist, nodeModules = OWN_MODULES) {
  const outfile = join(dist, 'lint.bundle.js');
  const { metafile } = await bundle(nodeModules, {
    entryPoints: ['src/cli/metadata/main.ts'],
    outfile,
    format: 'cjs',
    banner: { js: '(function (require, bundleUrl, module) {' },
    footer: { js: 'return module.exports; })' },
    define: { 'import.meta.url': 'bundleUrl' },
    supported: { 'dynamic-import': false },
    // Names are kept, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    plugins: [shakeableZod],
    metafile: true,
  });
  refuseOtherLibraries(metafile);
  writeFileSync(outfile, asAscii(readFileSync(outfile, 'utf8')));
  writeFileSync(join(dist, 'THIRD-PARTY-LICENSES.txt'), licencesOf(LINT_LIBRARIES, nodeModules));
  await writeCodeCache(dist, nodeModules);
}

/** esbuild leaves other characters in regular expressions, and one of them doubles the source's size in memory. */
const asAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

function refuseOtherLibraries({ inputs }) {
  for (const [file, { imports }] of Object.entries(inputs)) {
    for (const { path } of imports) {
      const name = /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1];
      if (!name || LINT_LIBRARIES.includes(name) || file.includes('node_modules/')) continue;
      throw new Error(`${file} brings ${name} into kuberoll-lint, and it is not in LINT_LIBRARIES.`);
    }
  }
}

/** V8 keeps the bytecode of only the functions that have run, so the bundle is given a typical run first. */
async function writeCodeCache(dist, nodeModules) {
  const { outputFiles } = await bundle(nodeModules, {
    entryPoints: ['scripts/lint-package/warm-up.js'],
    write: false,
  });
  execFileSync(process.execPath, ['--input-type=module', '-', dist], {
    input: outputFiles[0].text,
    cwd: ROOT,
    env: {},
    stdio: ['pipe', 'ignore', 'inherit'],
  });
}

export async function buildLintPackage(folder, nodeModules = OWN_MODULES) {
  const { version, license, engines } = manifestIn(ROOT);
  const command = 'dist/kuberoll-lint.js';
  const manifest = {
    name: 'kuberoll-lint',
    version,
    description: 'Check, minify and render Google Compute Engine boot scripts and metadata, offline',
    license,
    engines,
    bin: { 'kuberoll-lint': command },
  };
  for (const name of ['LICENSE', 'templates'])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  cpSync(join(ROOT, 'docs/lint.md'), join(folder, 'README.md'));
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, undefined, 2)}\n`);

  await buildLintBundle(join(folder, 'dist'), nodeModules);
  await bundle(nodeModules, {
    entryPoints: ['src/cli/bin/kuberoll-lint.ts'],
    outfile: join(folder, command),
    // Node starts CommonJS sooner.
    format: 'cjs',
    define: { 'import.meta.dirname': '__dirname' },
  });
  chmodSync(join(folder, command), 0o755);
}
