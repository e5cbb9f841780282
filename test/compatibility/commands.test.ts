// The names that scripts and configuration files use, compared with the first release.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../support/cli.ts';
import { command } from './support/command.ts';
import { expectKept, namesIn, PACKAGE } from './support/golden.ts';

function* flagFacts(name, help) {
  for (const [, short, long, value, text] of help.matchAll(
    /^ {2}(?:(-\w), )?(--[\w-]+)( [<[])?(.*(?:\n {4}.*)*)/gm,
  )) {
    yield `${name} ${long}${value ? ' VALUE' : ''}`;
    if (short) yield `${name} ${short} is ${long}`;
    const choices = /choices:((?:\s+"\w+",?)+)/.exec(text)?.[1].match(/\w+/g) ?? [];
    for (const choice of choices) yield `${name} ${long} ${choice}`;
  }
}

/** An argument may become optional, but not required. */
function argumentFacts(name, help) {
  const words = /^Usage: .*/.exec(help)[0].match(/[<[]\S+/g) ?? [];
  const given = words.filter((word) => word !== '[options]' && word !== '[command]');
  const least = given.filter((word) => word.startsWith('<')).length;
  const most = given.at(-1)?.includes('...') ? 2 : given.length;
  return [0, 1, 2].filter((n) => n >= least && n <= most).map((n) => `${name} takes ${n} arguments`);
}

async function commandFacts(path) {
  const { stdout: help } = await command(`${path} --help`);
  const name = `kuberoll ${path}`.trim();
  const facts = [...flagFacts(name, help), ...argumentFacts(name, help)];
  if (!/^Usage: .*\[command\]$/m.test(help)) return facts;
  const listed = help.split('\nExamples:')[0].matchAll(/^ {2}([a-z][\w-]*)/gm);
  for (const [, child] of listed)
    if (child !== 'help') facts.push(...(await commandFacts(`${path} ${child}`.trim())));
  return facts;
}

test('every command, flag and argument is kept', async () => {
  expectKept('commands', await commandFacts(''));
});

test('the scripts in cluster/ keep their flags and arguments', async () => {
  const facts = [];
  for (const script of ['kube-up.sh', 'kube-down.sh', 'validate-cluster.sh', 'gce/upgrade.sh']) {
    const { status, stdout: help } = await run(join(PACKAGE, 'cluster', script), ['-h']);
    facts.push(`${script} -h exits ${status}`);
    if (script === 'gce/upgrade.sh')
      facts.push(...help.match(/(?<=^ {2})-\w/gm).map((flag) => `${script} ${flag}`));
    else facts.push(...flagFacts(script, help), ...argumentFacts(script, help));
  }
  expectKept('scripts', facts);
});

function* keysOf(schema, path, root) {
  const node = schema.$ref
    ? schema.$ref
        .split('/')
        .slice(1)
        .reduce((parent, key) => parent[key], root)
    : schema;
  for (const value of node.enum ?? []) yield `${path}: ${value}`;
  for (const form of node.anyOf ?? node.oneOf ?? node.allOf ?? []) yield* keysOf(form, path, root);
  if (node.items) yield* keysOf(node.items, `${path}[]`, root);
  for (const [key, child] of Object.entries(node.properties ?? {})) {
    yield `${path}.${key}`;
    yield* keysOf(child, `${path}.${key}`, root);
  }
}

test('every key of cluster.yaml is kept', () => {
  const schema = JSON.parse(readFileSync(join(PACKAGE, 'cluster.schema.json'), 'utf8'));
  expectKept('config-keys', keysOf(schema, '', schema));
});

// Most codes need a failure of their own to be seen, so this looks for them in the build. The tests of each
// failure, and clusters.test.ts, show when they are given.
test('every error and finding code is still in the build', () => {
  const dist = join(PACKAGE, 'dist');
  const code = readdirSync(dist, { recursive: true })
    .filter((file) => /\.c?js$/.test(file))
    .map((file) => readFileSync(join(dist, file), 'utf8'))
    .join('\n');
  expect(namesIn('codes.txt').filter((name) => !code.includes(`"${name}"`))).toEqual([]);
});
