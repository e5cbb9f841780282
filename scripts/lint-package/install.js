import { execFileSync } from 'node:child_process';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { manifestIn } from '../licences.js';
import { LINT_LIBRARIES } from './packages.js';

const ROOT = resolve(import.meta.dirname, '../..');

/** Installs in `folder` only what building kuberoll-lint takes, and returns its `node_modules`. */
export function installBuildTools(folder) {
  const { name, dependencies, devDependencies } = manifestIn(ROOT);
  const ranges = { ...dependencies, ...devDependencies };
  const needed = Object.fromEntries(['esbuild', ...LINT_LIBRARIES].map((each) => [each, ranges[each]]));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, dependencies: needed }));
  // npm takes versions and checksums from the lock file, and leaves out what the manifest does not ask for.
  copyFileSync(join(ROOT, 'package-lock.json'), join(folder, 'package-lock.json'));
  const flags = '--include=dev --include=optional --ignore-scripts --prefer-offline --no-audit --no-fund';
  execFileSync('npm', ['ci', '--prefix', folder, ...flags.split(' ')], { stdio: ['ignore', 2, 2] });
  return join(folder, 'node_modules');
}
