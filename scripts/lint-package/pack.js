// Usage: npm run pack:lint -- [--pack-destination FOLDER]
// Writes the tarball of kuberoll-lint. Every argument goes to `npm pack`.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { buildLintPackage } from './build.js';
import { installBuildTools } from './install.js';

const work = mkdtempSync(join(tmpdir(), 'kuberoll-lint-'));
try {
  const isInstalled = existsSync(resolve(import.meta.dirname, '../../node_modules/esbuild'));
  const folder = join(work, 'package');
  await buildLintPackage(folder, isInstalled ? undefined : installBuildTools(work));
  execFileSync('npm', ['pack', folder, ...process.argv.slice(2)], {
    cwd: process.env.INIT_CWD,
    stdio: 'inherit',
  });
} finally {
  rmSync(work, { recursive: true, force: true });
}
