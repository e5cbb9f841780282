// Fails on an import against the order in docs/architecture.md. The linter finds cycles.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const RANK = { cli: 4, 'index.ts': 4, core: 0 };
const rank = (part) => RANK[part] ?? 1;
const partOf = (path) => path.split(sep)[0];

function objection(file, target) {
  const [from, to] = [partOf(file), partOf(target)];
  if (from === to) return undefined;
  if (from === 'sandbox' && !['core', 'shell'].includes(to)) return 'the sandbox imports only core and shell';
  if (to === 'sandbox' && !file.startsWith(join('cli', 'sandbox')))
    return 'only its command uses the sandbox';
  return rank(to) > rank(from) ? `${from} is below ${to}` : undefined;
}

const root = process.argv[2] ?? 'src';
for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  const source = readFileSync(join(root, file), 'utf8');
  for (const [, specifier] of source.matchAll(/\b(?:from |import ?\(?)'(\.[^']+\.ts)'/g)) {
    const target = relative(root, join(root, dirname(file), specifier));
    const reason = objection(file, target);
    if (!reason) continue;
    console.error(`${join(root, file)} must not import ${target}: ${reason}.`);
    process.exitCode = 1;
  }
}
