import { dump } from 'js-yaml';
import { lint } from '../../src/lint/lint.ts';
import { scratch } from '../support/cli.ts';
import { testRuntime } from '../support/runtime.ts';

const check = (text, options = {}) =>
  lint({ inputs: ['out'], ...options }, testRuntime({ cwd: scratch({ out: text }), env: {} }));
const codes = ({ findings }) => findings.map(({ code }) => code);
const names = ({ entries }) => entries.map(({ set, key }) => `${set}/${key}`);
const json = (value) => JSON.stringify(value, undefined, 2);

const map = { 'startup-script': 'echo "\\n"\nfi\n', a: 'b' };
const items = Object.entries(map).map(([key, value]) => ({ key, value }));
const metadata = { fingerprint: 'x', items, kind: 'compute#metadata' };
const instance = { kind: 'compute#instance', metadata, name: 'vm' };
const template = { name: 'vm', properties: { metadata } };
const empty = { kind: 'compute#instanceList' };
const stored = (type, attributes) => ({
  terraform_version: '1.9.0',
  resources: [
    { mode: 'managed', module: 'module.m', type, name: 'a', instances: [{ index_key: 0, attributes }] },
  ],
});

test.each([
  ['a list', json({ kind: 'compute#instanceTemplateList', items: [template] })],
  [
    'an aggregated list',
    json({ items: { 'zones/a': { warning: { data: items } }, 'zones/b': { instances: [instance] } } }),
  ],
  ['pages in a row', `${json(empty)}\n${json({ items: [instance] })}\n`],
  ['JSON Lines', `${JSON.stringify(empty)}\n${JSON.stringify(instance)}\n`],
  [
    'a machine image',
    json({ name: 'vm', instanceProperties: { metadata }, sourceInstanceProperties: { metadata } }),
  ],
  [
    "a group's config for all instances",
    dump({ allInstancesConfig: { properties: { metadata: map } }, name: 'vm' }),
  ],
  ['a per-instance config', json({ items: [{ name: 'vm', preservedState: { metadata: map } }] })],
  [
    'managed instances',
    json([{ instance: 'https://x/instances/vm', preservedStateFromConfig: { metadata: map } }]),
  ],
  ['a projection', dump({ name: 'vm', properties: { metadata: { items } } })],
  ['--flatten', json(items.map((item) => ({ name: 'vm', metadata: { items: item } })))],
  [
    '--format=flattened',
    String.raw`---
metadata.items[0].key:   startup-script
metadata.items[0].value: "echo \"\\n\"\nfi\n"
metadata.items[1].key:   a
metadata.items[1].value: b
name:                    vm
`,
  ],
  ['YAML in a Markdown fence', `\`\`\`yaml\n${dump(instance)}\`\`\`\n`],
  ['JSON below a prompt and a warning', `$ gcloud compute instances list\nWARNING: a\n${json([instance])}`],
  ['JSON below a comment', `// saved today\n${json(instance)}`],
  ['YAML below a comment', `# saved today\n\n${dump(instance)}`],
  ['only the metadata', json(metadata), 'out'],
  ['only the items', dump(items), 'out'],
  [
    'a Terraform state file',
    json(stored('google_compute_instance', { metadata: map })),
    'module.m.google_compute_instance.a[0]',
  ],
  [
    "Terraform's group manager",
    json(stored('google_compute_instance_group_manager', { all_instances_config: [{ metadata: map }] })),
    'module.m.google_compute_instance_group_manager.a[0]',
  ],
])('%s is read', async (_, text, set = 'vm') => {
  const report = await check(text);
  expect(names(report)).toEqual([`${set}/startup-script`, `${set}/a`]);
  expect(report.entries[0].bytes).toBe(map['startup-script'].length);
  expect(codes(report)).toEqual(['shell-syntax']);
});

test.each([
  '[]\n',
  '{}',
  'null\n',
  json(empty),
  json([{ kind: 'compute#instance', name: 'vm', metadata: { fingerprint: 'x' } }]),
  json({ queryValue: { items: [{ namespace: 'a', key: 'b', value: 'c' }] } }),
  json({ error: { code: 403 } }),
  '{"@level":"info"}\n{"@level":"info"}\n',
  'kind: compute#disk\nname: a\n',
  'name: vm\nstatus: RUNNING\n',
  'NAME  ZONE  STATUS\nvm    a     RUNNING\n',
  "fingerprint=x;items=[{'key': 'a', 'value': 'b'}]\n",
  " - metadata: {'items': [{'key': 'a', 'value': 'b'}]}\n",
  'Listed 0 items.\n',
])('%j says that nothing was checked', async (text) => {
  expect(await check(text, { strict: true })).toMatchObject({
    ok: true,
    findings: [{ severity: 'notice', code: 'no-metadata', file: 'out' }],
  });
});

test('a cluster file with no metadata says so, and a key left empty is left out', async () => {
  const file = 'nodePools: [{ name: a, group: b, metadata: { startup-script: } }]\n';
  expect(codes(await check(file, { inputs: [], config: 'out' }))).toEqual(['no-metadata']);
});

const doubling = Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join('');
const repeats = `s: &s ${'x'.repeat(100_000)}\nitems:\n${'- { key: a, value: *s }\n'.repeat(99)}`;

test.each([
  ['aliases that multiply', `kind: compute#instance\na0: &a0 x\n${doubling}`, 'aliases'],
  ['aliases that repeat a script', `kind: compute#instance\n${repeats}`, 'aliases'],
  ['deep JSON', `${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`, 'levels deep'],
  ['deep lists', `${'['.repeat(50_000)}${']'.repeat(50_000)}`, 'levels deep'],
  ['JSON that is cut short', '{"a": "hunter2', 'cut short'],
  ['a page that is cut short', `${json(empty)}\n{"a": "hunter2`, 'cut short'],
  ['YAML with a stray alias', 'kind: compute#instance\na: *hunter2\n', 'out:2'],
  ["gcloud's error", 'ERROR: (gcloud.compute.instances.describe) hunter2\n', 'error of a gcloud command'],
])('%s is refused, with the file and the cause', async (_, text, words) => {
  const { findings } = await check(text);
  expect(findings).toMatchObject([
    { code: 'bad-description', file: 'out', message: expect.stringContaining(words) },
  ]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('VMs of one name stay apart', async () => {
  const report = await check(json([instance, instance]));
  expect(report.findings.map(({ message }) => message.split(':')[0])).toEqual([
    'startup-script (vm',
    'startup-script (vm (2)',
  ]);
});

test('a value that is not text hides no other', async () => {
  const report = await check(json({ items: [{ key: 'nul', value: 'abc\0' }, ...items] }));
  expect(codes(report)).toEqual(['not-text', 'shell-syntax']);
});

test("user-data in a project's metadata is not read", async () => {
  const project = { commonInstanceMetadata: { items: [{ key: 'user-data', value: '#cloud-config\n' }] } };
  expect(codes(await check(json(project)))).toEqual(['wrong-key']);
});

test.each([
  ['{"ignition":{"version":"3.4.0"}}', ['wrong-key']],
  ['#cloud-config\npackages: [jq]\n', ['wrong-key']],
  ['[ -e a ] || { echo "kind: compute#disk"; }\n', []],
  [`# A script\necho "{'key': 'a'}"\n`, []],
  [`python3 -c "print({'key': 'a'})"\n`, []],
])('%j is a value, not a description', async (text, expected) => {
  const report = await check(text);
  expect([names(report), codes(report)]).toEqual([['out/startup-script'], expected]);
});
