// Fails on an import against the order in docs/architecture.md, and on code that takes another module's
// exclusive right. The linter finds cycles.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

/** From the bottom up. The adapters, which are not listed, are just above `core` and may import each other. */
const LAYERS = [
  ['core'],
  [],
  ['session'],
  ['boot'],
  ['workloads', 'lint'],
  ['cluster'],
  ['machine'],
  ['components'],
  ['nodes', 'masters', 'infrastructure'],
  ['preflight'],
  ['run'],
  ['commands'],
  ['index.ts'],
  ['cli'],
];
const ADAPTERS = 1;

const RIGHTS = [
  { code: /\bLock\.acquire\(/, holders: /^run\//, right: 'take the lock' },
  {
    // `Compute.delete` itself refuses a VM or a managed group.
    code: /'(recreateInstances|deleteInstances)'|\.act\([^,]+,\s*'delete'/,
    holders: /^(machine\/destroy\.ts|gce\/compute\.ts|sandbox\/)/,
    right: 'destroy a VM',
  },
  { code: /'resize'/, holders: /^(machine\/grow\.ts|sandbox\/)/, right: 'resize a group' },
];

const partOf = (path) => path.split('/')[0];

function rank(part) {
  const index = LAYERS.findIndex((layer) => layer.includes(part));
  return index === -1 ? ADAPTERS : index;
}

function objection(file, target) {
  const [from, to] = [partOf(file), partOf(target)];
  if (from === to) return undefined;
  if (from === 'sandbox' && !['core', 'shell'].includes(to)) return 'the sandbox imports only core and shell';
  if (to === 'sandbox' && !file.startsWith('cli/sandbox')) return 'only its command uses the sandbox';
  if (/^boot\/(kubeadm\/|kube-env\/|custom\.ts)/.test(target)) return 'only boot/ knows the ways of booting';
  const isAllowed = rank(to) < rank(from) || (rank(to) === ADAPTERS && rank(from) === ADAPTERS);
  return isAllowed ? undefined : `${to} is not below ${from}`;
}

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

const root = process.argv[2] ?? 'src';
for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  const source = readFileSync(join(root, file), 'utf8');
  for (const [, specifier] of source.matchAll(/\b(?:from |import ?\(?)'(\.[^']+\.ts)'/g)) {
    const target = relative(root, join(root, dirname(file), specifier));
    const reason = objection(file, target);
    if (reason) fail(`${join(root, file)} must not import ${target}: ${reason}.`);
  }
  for (const { code, holders, right } of RIGHTS) {
    if (code.test(source) && !holders.test(file)) fail(`${join(root, file)} must not ${right}.`);
  }
}
