import { rmSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { runInContext } from 'node:vm';
import { build, stop } from 'esbuild';
import { TestEnvironment } from 'jest-environment-node';
// The commands and the sandbox run outside jest's context, where its setup files do not reach.
import './loopback-only.cjs';

const BUILT_INS = `Array, ArrayBuffer, Boolean, DataView, Error, JSON, Map, Math, Number, Object, Promise, Reflect,
  RegExp, Set, SharedArrayBuffer, String, Symbol, Uint8Array, WeakMap`;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Jest would load the product, the sandbox and Google's clients again for each suite, at several seconds a time. */
async function preload() {
  const outfile = here(`../../node_modules/.cache/kuberoll/preloaded-${process.pid}.mjs`);
  await build({
    entryPoints: [here('preloaded.ts')],
    outfile,
    alias: { 'node:crypto': here('recycled-keys.js') },
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    sourcemap: 'inline',
  }).finally(stop);
  process.setSourceMapsEnabled(true);
  return import(pathToFileURL(outfile).href).finally(() => rmSync(outfile));
}

let preloaded;

export default class extends TestEnvironment {
  constructor(...args) {
    super(...args);
    // Inside jest's context, each use of a global is a call into Node. As constants, they cost nothing.
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.getVmContext());
    this.global.preloaded = () => (preloaded ??= preload());
  }
}
