import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

/** Loaded from node_modules one file at a time, these would take longer than `lint` takes to do its work. */
const BUNDLED = ['commander', 'encoding-japanese', 'pako', 'unbash', 'zod'];

const manifest = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));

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

async function buildCommand() {
  await build({
    ...common,
    entryPoints: { kuberoll: 'src/cli/main.ts' },
    chunkNames: 'cli/[name]-[hash]',
    external: Object.keys(manifest('.').dependencies).filter((name) => !BUNDLED.includes(name)),
    // Less to parse at start-up. Names are kept, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    // commander is CommonJS, and requires Node's own modules.
    banner: { js: 'const require = (name) => process.getBuiltinModule(name);' },
  });
  chmodSync('dist/kuberoll.js', 0o755);
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', BUNDLED.map(licenceOf).join('\n\n'));
}

function licenceOf(name) {
  const folder = `node_modules/${name}`;
  const { version, license } = manifest(folder);
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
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
await buildCommand();
if (existsSync('src/index.ts')) await buildLibrary();
