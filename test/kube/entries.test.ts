import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, join } from 'node:path';
import { load } from 'js-yaml';
import { DAY } from '../../src/core/duration.ts';
import { hasCredentials, removeEntry, saveEntry, withEntry } from '../../src/kube/entries.ts';
import { issueClientCertificate } from '../../src/pki/certificates.ts';
import { createAuthority } from '../../src/sandbox/kubernetes/pki.ts';
import { scratch } from '../support/cli.ts';
import { testRuntime, virtualClock } from '../support/runtime.ts';

const ENTRY = {
  name: 'demo_k',
  server: 'https://203.0.113.5',
  ca: 'CA',
  client: { cert: 'CERT', key: 'KEY' },
};

const THEIRS = `apiVersion: v1
kind: Config
current-context: work
preferences: { colors: true }
x-unknown: [1, two]
clusters:
  - name: work
    cluster:
      server: https://work.example.com
      certificate-authority: ../relative/ca.crt
      insecure-skip-tls-verify: no
      extensions: [{ name: note, extension: { since: 2024-01-02T03:04:05Z } }]
users:
  - name: '007'
    user:
      exec: { command: login, args: ['--n', '010', 'yes'], env: null, interactiveMode: Never }
contexts:
  - name: work
    context: { cluster: work, user: '007', namespace: tëam }
`;

function home(files = {}, list = ['config']) {
  const cwd = scratch(files);
  const runtime = testRuntime({ cwd, clock: virtualClock(), env: { KUBECONFIG: list.join(delimiter) } });
  const text = (name = 'config') => readFileSync(join(cwd, name), 'utf8');
  return { cwd, runtime, text, read: (name) => load(text(name)) };
}

test.each([
  ['as it is', THEIRS],
  ['with CRLF and a byte order mark', `\uFEFF${THEIRS.replaceAll('\n', '\r\n')}`],
  ['in UTF-16, as PowerShell redirects it', Buffer.from(`\uFEFF${THEIRS}`, 'utf16le')],
  ['between document markers', `---\n${THEIRS}---\n`],
])('a kubeconfig %s loses nothing when an entry comes and goes', async (_, config) => {
  const { runtime, read, text } = home({ config });
  await saveEntry(runtime, ENTRY, false);
  expect(read().contexts.map(({ name }) => name)).toEqual(['work', 'demo_k']);
  await removeEntry(runtime, 'demo_k');
  expect(read()).toEqual(load(THEIRS.replace('verify: no', 'verify: false')));
  // kubectl reads YAML 1.1, in which these would not be text.
  expect(text()).toMatch(/- ['"]010['"]\n\s*- ['"]yes['"]/);
});

test.each(['', '# nothing yet\n', 'clusters: null\nusers:\n', '{"kind": "Config", "contexts": []}'])(
  '%j is an empty kubeconfig',
  async (config) => {
    const { runtime, read } = home({ config });
    await saveEntry(runtime, ENTRY, true);
    expect(read()).toMatchObject({
      'current-context': 'demo_k',
      clusters: [{ cluster: { server: ENTRY.server } }],
    });
  },
);

test.each(['clusters: [\nsecret-key', 'just words', 'clusters: 3', 'a: 1\n---\nb: 2'])(
  '%j is left as it is',
  async (config) => {
    const { runtime, text } = home({ config });
    await expect(saveEntry(runtime, ENTRY, true)).rejects.toMatchObject({
      code: 'bad-kubeconfig',
      message: expect.not.stringContaining('secret-key'),
    });
    expect(text()).toBe(config);
  },
);

test('a symlink stays one, the file is for its owner alone, and nothing is left beside it', async () => {
  const { cwd, runtime, read } = home({ real: THEIRS });
  chmodSync(join(cwd, 'real'), 0o644);
  symlinkSync('real', join(cwd, 'config'));
  await saveEntry(runtime, ENTRY, true);
  expect(lstatSync(join(cwd, 'config')).isSymbolicLink()).toBe(true);
  expect(read('real').clusters).toHaveLength(2);
  expect(statSync(join(cwd, 'real')).mode & 0o777).toBe(0o600);
  expect(new Set(readdirSync(cwd))).toEqual(new Set(['config', 'real']));
});

test('of several files, the entry stays in its own, and the current context in the one that decides', async () => {
  const { runtime, read } = home({ first: THEIRS, second: JSON.stringify(withEntry({}, ENTRY)) }, [
    'absent',
    'first',
    'second',
  ]);
  await saveEntry(runtime, { ...ENTRY, ca: 'NEW' }, true);
  expect(read('first')).toMatchObject({ 'current-context': 'demo_k', clusters: [{ name: 'work' }] });
  expect(read('second').clusters[0].cluster['certificate-authority-data']).toBe(btoa('NEW'));
});

test("kubectl's lock is respected", async () => {
  const { cwd, runtime, text } = home({ config: THEIRS });
  writeFileSync(join(cwd, 'config.lock'), '');
  await expect(saveEntry(runtime, ENTRY, true)).rejects.toMatchObject({
    remedy: expect.stringContaining('config.lock'),
  });
  expect([text(), text('config.lock')]).toEqual([THEIRS, '']);
});

test("the user's tunnel, proxy and namespace outlive a new certificate, but not a switch to no verification", () => {
  const config = withEntry({}, ENTRY);
  const own = {
    server: 'https://localhost:8443',
    'tls-server-name': 'kubernetes',
    'proxy-url': 'http://localhost:8888',
  };
  Object.assign(config.clusters[0].cluster, own, { 'insecure-skip-tls-verify': true });
  config.contexts[0].context.namespace = 'web';
  const next = withEntry(config, {
    ...ENTRY,
    moves: true,
    proxyUrl: 'http://other',
    client: { cert: 'C2', key: 'K2' },
  });
  expect(next.clusters[0].cluster).toEqual({ ...own, 'certificate-authority-data': btoa('CA') });
  expect(next.contexts[0].context.namespace).toBe('web');
  expect(next.users[0].user['client-key-data']).toBe(btoa('K2'));
});

test("a certificate is kept only while it is this cluster's and will last", async () => {
  const [authority, other] = await Promise.all([createAuthority('one'), createAuthority('other')]);
  const now = Date.now();
  async function keeps(signer, days) {
    const client = await issueClientCertificate(signer, { commonName: 'me', validMs: days * DAY }, now);
    return hasCredentials(
      withEntry({}, { ...ENTRY, ca: authority.cert, client }),
      ENTRY.name,
      authority.cert,
      now,
    );
  }
  expect([await keeps(authority, 90), await keeps(authority, 10), await keeps(other, 90)]).toEqual([
    true,
    false,
    false,
  ]);
});
