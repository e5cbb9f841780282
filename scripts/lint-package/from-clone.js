// Usage: node scripts/lint-package/from-clone.js FOLDER
// Builds kuberoll-lint in FOLDER from a clone with nothing installed. FOLDER appears whole or not at all.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { buildLintPackage } from './build.js';
import { installBuildTools } from './install.js';

const folder = resolve(process.argv[2]);
mkdirSync(dirname(folder), { recursive: true });
const work = mkdtempSync(`${folder}-`);
try {
  await buildLintPackage(join(work, 'package'), installBuildTools(work));
  renameSync(join(work, 'package'), folder);
} catch (error) {
  // Another run may have built it meanwhile.
  if (!existsSync(folder)) throw error;
} finally {
  rmSync(work, { recursive: true, force: true });
}
