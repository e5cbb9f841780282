// Starts kuberoll for the scripts beside this file.
import { existsSync } from 'node:fs';

const program = new URL('../dist/kuberoll.js', import.meta.url);
if (!existsSync(program)) {
  console.error('kuberoll has not been built. In its folder, run: npm ci && npm run build');
  process.exit(1);
}
// Under `node -e`, the script's path stands where a program's own would.
process.execArgv = [];
await import(program);
