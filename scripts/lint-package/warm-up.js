// Usage, from the project's root: node warm-up.js DIST
// Lints the project's own scripts with the lint bundle, and saves the bytecode that V8 compiled meanwhile.
import { readdirSync, writeFileSync } from 'node:fs';
import v8 from 'node:v8';
import { codeCacheOf, runLintBundle } from '../../src/cli/bin/lint-bundle.ts';

const dist = process.argv[2];
const scripts = readdirSync('templates/lib').map((name) => `templates/lib/${name}`);
const config = 'scripts/lint-package/warm-up.yaml';
process.argv.splice(2, Infinity, 'lint', '--minify', '--config', config, ...scripts);

// V8 takes a cache only under the flags that it was made with, and the bundle is loaded before it sets any.
v8.setFlagsFromString = () => {};

const script = await runLintBundle(dist, 'kuberoll');
writeFileSync(codeCacheOf(dist), script.createCachedData());
