// Makes a fresh clone ready to run. It may import nothing that needs installing.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// In `npm install --global GIT-URL`, which pre-commit uses too, npm prepares the clone with no dependency
// installed, and passes its own settings down.
const HERE = ['--global=false', '--prefix=.'];

if (!existsSync('node_modules/.package-lock.json')) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', ...HERE], { stdio: 'inherit' });
}
await import('./build.js');
