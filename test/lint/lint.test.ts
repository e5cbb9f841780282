import { dump } from 'js-yaml';
import { lint } from '../../src/lint/lint.ts';
import { noise, SAVED_AS, wordyScript } from '../metadata/samples.ts';
import { scratch } from '../support/cli.ts';
import { testRuntime } from '../support/runtime.ts';

const check = (files, options = { inputs: Object.keys(files) }, env = {}) =>
  lint(options, testRuntime({ cwd: scratch(files), env }));
const codes = ({ findings }) => findings.map(({ code }) => code);
const names = ({ entries }) => entries.map(({ set, key }) => `${set}/${key}`);
const SCRIPT = '#!/bin/bash\nif true; then\n  echo hello\nfi\n';

describe('named files', () => {
  test('each bare file is a set, and all pairs are one', async () => {
    const report = await check(
      { 'a.sh': SCRIPT, 'env=prod, é.sh': SCRIPT, b: 'x' },
      { inputs: ['a.sh', 'k=b', 'env=prod, é.sh'], metadata: ['m=1'], metadataFromFile: ['f=b,g=b'] },
    );
    expect(names(report)).toEqual([
      'a.sh/startup-script',
      'env=prod, é.sh/startup-script',
      ...['m', 'k', 'f', 'g'].map((key) => `metadata/${key}`),
    ]);
    expect(report).toMatchObject({ ok: true, findings: [] });
  });

  test.each([
    [40_000, /^Minified it fits, at [\d,]+ bytes: use `kuberoll minify`/],
    [90_000, /^Packed it fits, at [\d,]+ bytes: use `kuberoll minify --fit`/],
  ])(
    '%i bytes fail as they are, with the remedy that fits, and pass with --minify',
    async (bytes, remedy) => {
      const files = { 'a.sh': wordyScript(bytes) };
      expect(await check(files)).toMatchObject({
        ok: false,
        entries: [{ file: 'a.sh', bytes: Buffer.byteLength(files['a.sh']), limit: 32_768 }],
        findings: [{ code: 'value-too-large', remedy: expect.stringMatching(remedy) }],
      });
      expect((await check(files, { inputs: ['a.sh'], minify: true })).ok).toBe(true);
    },
  );

  test.each([
    ['CRLF', ['crlf']],
    ['BOM', ['bom']],
    ['BOM and CRLF', ['bom', 'crlf']],
    ['UTF-16', ['bom', 'crlf']],
  ])('%s is a fault as it is, and fixed by --minify', async (way, expected) => {
    const files = { 'a.sh': SAVED_AS[way](SCRIPT) };
    const asIs = await check(files);
    expect([asIs.ok, codes(asIs), asIs.entries[0].bytes]).toEqual([false, expected, files['a.sh'].length]);
    const options = { inputs: ['a.sh'], minify: true };
    expect(await check(files, options)).toMatchObject({
      ok: true,
      entries: (await check({ 'a.sh': SCRIPT }, options)).entries,
    });
  });

  test.each([
    ['user-data', SAVED_AS.CRLF(SCRIPT), []],
    ['user-data', SAVED_AS.BOM('{"ignition":{"version":"3.4.0"}}'), ['warning']],
    ['windows-startup-script-cmd', SAVED_AS.BOM('echo\n'), ['warning']],
    ['windows-startup-script-ps1', SAVED_AS.BOM('echo\n'), []],
  ])('how a file is saved matters only to a reader that minds: %s, case %#', async (key, saved, expected) => {
    const { findings } = await check({ f: saved }, { inputs: [`${key}=f`] });
    expect(findings.map(({ severity }) => severity)).toEqual(expected);
  });

  test.each([
    ['a.sh', '[[ -n a hunter2 ]]\n'],
    ['a.sh', '[[ a == b hunter2 ]]\n'],
    ['a.sh', '[[ -n && hunter2 ) ]]\n'],
    ['a.sh.liquid', 'PASSWORD={{hunter2\n'],
    ['a.sh.liquid', 'PASSWORD=a{%hunter2\n'],
    ['a.sh.liquid', 'PASSWORD=a{{!hunter2}}\n'],
    ['a.sh.liquid', '{% if true %}\n{% if "hunter2" %}\n'],
  ])('the error in %s of %j does not quote it', async (name, text) => {
    const report = await check({ [name]: text });
    expect(report.ok).toBe(false);
    expect(JSON.stringify(report)).not.toContain('hunter2');
  });

  test('a file that cannot be read hides no fault in another', async () => {
    const { findings } = await check({ 'a.sh': 'echo\n  fi\n' }, { inputs: ['none.sh', 'a.sh'] });
    expect(findings).toMatchObject([
      { code: 'unreadable-file' },
      { code: 'shell-syntax', file: 'a.sh', line: 2, column: 3 },
    ]);
  });

  test.each([
    ['user-data', '#cloud-config\nusers:\n  - a\n b: c\n', 4],
    ['kube-env', "A: 'x'\nPASSWORD: *hunter2\n", 2],
    ['kube-env', 'A=hunter2\n', undefined],
  ])('%s that is not valid YAML is found, and not quoted', async (key, text, line) => {
    const { findings } = await check({ f: text }, { inputs: [`${key}=f`] });
    expect(findings).toMatchObject([{ code: 'yaml-syntax', line }]);
    expect(JSON.stringify(findings)).not.toContain('hunter2');
  });

  const pem = ['-----BEGIN RSA', 'PRIVATE KEY-----\nbm90IGEga2V5IGF0IGFsbCwgb25seSBpdHMgc2hhcGU=\n'].join(
    ' ',
  );
  test.each([
    [`cat >key <<E\n${pem}E\n`, ['private-key']],
    [`echo '${JSON.stringify({ private_key: pem })}'\n`, ['private-key']],
    [`KEY=${btoa(pem)}\n`, ['private-key']],
    [`CERT=${btoa(pem.replace('RSA PRIVATE KEY', 'CERTIFICATE'))}\n`, []],
    [`cat >key <<E\n${pem.split('\n')[0]}\nYOUR-KEY-HERE\nE\n`, []],
    [`grep -e '${pem.split('\n')[0]}' file\n`, []],
  ])('private keys: %j', async (text, expected) => {
    const report = await check({ 'a.sh': text }, { inputs: ['a.sh'], strict: true });
    expect([codes(report), report.ok]).toEqual([expected, expected.length === 0]);
  });

  test('the limit comes from the flag, else the variable, else cluster.yaml', async () => {
    const files = { 'a.sh': SCRIPT, 'cluster.yaml': 'limit: 1000\n' };
    const limitOf = async (limit, env) =>
      (await check(files, { inputs: ['a.sh'], limit }, env)).entries[0].limit;
    const env = { KUBEROLL_LIMIT: '2000' };
    expect([await limitOf(), await limitOf(undefined, env), await limitOf('3000', env)]).toEqual([
      1000, 2000, 3000,
    ]);
  });

  test.each(['0', '32k', '-1', '262145'])('--limit %s is refused', async (limit) => {
    expect(codes(await check({ 'a.sh': SCRIPT }, { inputs: ['a.sh'], limit }))).toEqual(['config-value']);
  });
});

describe('what other tools print', () => {
  const metadata = {
    fingerprint: 'x',
    items: [
      { key: 'startup-script', value: 'echo\nfi\n' },
      { key: 'a', value: 'b' },
    ],
  };
  const instance = { kind: 'compute#instance', metadata, name: 'vm' };
  const template = { kind: 'compute#instanceTemplate', name: 'vm', properties: { metadata } };
  const project = { commonInstanceMetadata: metadata, kind: 'compute#project', name: 'vm' };

  test.each([
    ['an instance as YAML', dump(instance)],
    ['a template as YAML', dump(template)],
    ['a project as JSON', JSON.stringify(project, undefined, 2)],
    ['a list as JSON', JSON.stringify([template])],
    ['a list as YAML', `---\n${dump(instance)}---\n${dump({ kind: 'compute#instance', name: 'bare' })}`],
    ["PowerShell's redirection", SAVED_AS['UTF-16'](dump(instance))],
  ])('gcloud: %s', async (_, text) => {
    const report = await check({ out: text });
    expect(names(report)).toEqual(['vm/startup-script', 'vm/a']);
    expect(report.findings).toEqual([expect.objectContaining({ code: 'shell-syntax', file: 'out' })]);
    expect(report.findings[0].line).toBeUndefined();
  });

  test('a Terraform plan: modules, both ways to set a script, and values not yet known', async () => {
    const resource = (type, name, values) => ({ address: `${type}.${name}`, mode: 'managed', type, values });
    const both = { metadata: { 'startup-script': 'a' }, metadata_startup_script: 'b' };
    const plan = {
      format_version: '1.2',
      planned_values: {
        root_module: {
          resources: [resource('google_compute_instance', 'a', both), resource('aws_instance', 'b', both)],
          child_modules: [
            {
              resources: [
                resource('google_compute_project_metadata_item', 'c', { key: 'k', value: noise(40_000) }),
              ],
            },
          ],
        },
      },
      resource_changes: [
        { address: 'google_compute_instance.a', change: { after_unknown: { metadata: { later: true } } } },
      ],
    };
    const report = await check({ 'plan.json': JSON.stringify(plan) });
    expect(codes(report)).toEqual(['value-unknown', 'duplicate-key', 'value-too-large']);
    expect(names(report)).toContain('google_compute_project_metadata_item.c/k');
  });

  test.each([
    ['{"kind": "compute#instance", "metadata": {', ['bad-description']],
    ['{"format_version": "1.2"}', ['no-metadata']],
    ['', ['empty-file', 'no-metadata']],
    ['{"format_version": "1.2", "errored": true}', ['bad-description']],
    [`cat <<E\n${dump(instance)}E\n`, []],
  ])('%j gives %j', async (text, expected) => {
    expect(codes(await check({ out: text }))).toEqual(expected);
  });
});

describe('with no file', () => {
  const adopted =
    'nodePools:\n  - name: batch\n    group: mig\n    metadata:\n      startup-script: { file: b.sh.liquid }\n';

  test('our own scripts fit with room to spare, and are faultless', async () => {
    const report = await check({ 'cluster.yaml': 'registry: mirror.example.com\n' }, {});
    expect(report.findings).toEqual([]);
    expect(names(report)).toEqual(expect.arrayContaining(['master/startup-script', 'minion/startup-script']));
  });

  test("an adopted pool has only the user's metadata, rendered", async () => {
    const report = await check({ 'cluster.yaml': adopted, 'b.sh.liquid': 'echo   {{ pool }} # c\n' }, {});
    expect(report.entries).toMatchObject([
      { set: 'batch', bytes: "echo 'batch'\n".length, form: 'minified' },
    ]);
  });

  test('when only the masters overflow, every part still shows its size', async () => {
    const report = await check(
      { 'cluster.yaml': 'masters: { metadata: { extra: { file: x } } }\n', x: noise(33_000) },
      {},
    );
    expect(report.findings).toMatchObject([
      { code: 'value-too-large', message: expect.stringMatching(/^master: extra \(x\)/) },
    ]);
    expect(names(report)).toContain('minion/startup-script');
  });

  test('with a mirror set, public images and URLs are flagged, and nothing else', async () => {
    const script = `# see https://example.org/docs
crictl pull registry.k8s.io/pause:3.10 # from https://example.org
docker run --rm nginx:1.27
curl https://me:hunter2@github.com/a/b?token=hunter2
crictl pull mirror.example.com/registry.k8s.io/pause:3.10
curl https://files.example.com/a http://metadata.google.internal/ http://10.0.0.1/ "https://$host/a"
`;
    const mirrors = 'registry: mirror.example.com\ndownloads: https://files.example.com\n';
    const { findings } = await check({ 'cluster.yaml': mirrors + adopted, 'b.sh.liquid': script }, {});
    expect(findings.map(({ code, line }) => `${line} ${code}`)).toEqual([
      '2 public-image',
      '3 public-image',
      '4 public-url',
    ]);
    expect(JSON.stringify(findings)).not.toContain('hunter2');
    expect(codes(await check({ 'cluster.yaml': adopted, 'b.sh.liquid': script }, {}))).toEqual([]);
  });
});
