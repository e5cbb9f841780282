// Makes a fresh clone ready to run. It may import nothing that needs installing.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changed = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (!changed('node_modules/.package-lock.json')) {
  execFileSync('npm', ['ci', '--include=dev'], { stdio: 'inherit' });
}
await import('./build.js');
