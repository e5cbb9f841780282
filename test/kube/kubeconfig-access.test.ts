import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Connection } from '../../src/kube/connection.ts';
import { accessFrom, loadKubeconfig } from '../../src/kube/kubeconfig.ts';
import { SAVED_AS } from '../metadata/samples.ts';
import { scratch } from '../support/cli.ts';

const kubeconfig = (server, user) =>
  JSON.stringify({
    clusters: [{ name: 'c', cluster: { server } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  });

async function access(files, ...names) {
  const cwd = scratch(files);
  return accessFrom(
    await loadKubeconfig({ cwd, env: { KUBECONFIG: names.map((name) => join(cwd, name)).join(delimiter) } }),
  );
}

test('of several files the first wins, and a missing one is passed over, as with kubectl', async () => {
  const files = {
    a: kubeconfig('https://127.0.0.1:1', { token: 'first' }),
    b: kubeconfig('https://127.0.0.1:2', { token: 'second' }),
  };
  expect(await access(files, 'none', 'a', 'b')).toMatchObject({
    server: 'https://127.0.0.1:1',
    headers: { Authorization: 'Bearer first' },
  });
});

test('a tokenFile is read from beside the kubeconfig', async () => {
  const files = {
    'kube/config': kubeconfig('https://127.0.0.1:1', { tokenFile: 'token' }),
    'kube/token': 'abc\n',
  };
  expect((await access(files, 'kube/config')).headers).toEqual({ Authorization: 'Bearer abc' });
});

test('a credential plugin is found from beside the kubeconfig, and is told of the cluster', async () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: './bin/login', provideClusterInfo: true, env: null };
  const cwd = scratch({
    'kube/config': kubeconfig('https://127.0.0.1:1', { exec }),
    'kube/bin/login': `#!${process.execPath}
      console.log(JSON.stringify({ status: { token: process.env.KUBERNETES_EXEC_INFO } }))`,
  });
  chmodSync(join(cwd, 'kube/bin/login'), 0o755);
  const { headers } = await accessFrom(await loadKubeconfig({ cwd, env: { KUBECONFIG: 'kube/config' } }));
  expect(JSON.parse(headers.Authorization.replace('Bearer ', ''))).toEqual({
    apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: { server: 'https://127.0.0.1:1' } },
  });
});

test('a user is impersonated with their groups, id and extras', async () => {
  const user = {
    as: 'ops',
    'as-groups': ['a', 'b'],
    'as-uid': '7',
    'as-user-extra': { 'x.io/why': ['roll'] },
  };
  expect((await access({ config: kubeconfig('https://127.0.0.1:1', user) }, 'config')).headers).toEqual({
    'Impersonate-User': 'ops',
    'Impersonate-Group': ['a', 'b'],
    'Impersonate-Uid': ['7'],
    'Impersonate-Extra-x.io%2Fwhy': ['roll'],
  });
});

test('a file that does not parse is reported without being quoted', async () => {
  const error = await access({ a: 'users:\n- user: { token: hunter2\n  x: [' }, 'a').catch(
    (thrown) => thrown,
  );
  expect([error.code, error.message]).toEqual(['bad-kubeconfig', expect.not.stringContaining('hunter2')]);
});

test('credentials that failed to load are asked for again', async () => {
  let tries = 0;
  const connection = new Connection({}, async () =>
    ++tries === 1 ? Promise.reject(new Error('hiccup')) : { context: 'x', tls: {} },
  );
  await expect(connection.link()).rejects.toThrow('hiccup');
  expect((await connection.link()).access.context).toBe('x');
});

const GOOD = kubeconfig('https://127.0.0.1:1', { token: 'abc' });

test.each([
  ...Object.entries(SAVED_AS).map(([way, save]) => [way, save(`${GOOD}\n`)]),
  ['a Latin-1 comment', Buffer.from(`# caf\xE9\n${GOOD}`, 'latin1')],
  ['an entry left blank', GOOD.replace('"users":[', '"users":[null,')],
])('a kubeconfig with %s opens', async (_, config) => {
  expect((await access({ config }, 'config')).headers).toEqual({ Authorization: 'Bearer abc' });
});

test('an empty file among several is passed over, as with kubectl', async () => {
  expect((await access({ a: '', b: GOOD }, 'a', 'b')).context).toBe('x');
});

test.each([
  ['no-kubeconfig', '', /no current context in .*config \(which is empty\)/],
  [
    'no-kubeconfig',
    GOOD.replace('"name":"c"', '"name":"d"'),
    /"x" names the cluster "c", which has no entry/,
  ],
  [
    'no-kubeconfig',
    GOOD.replace('context":"x"', 'context":"z"'),
    /no usable context "z".* choose from "x"\./,
  ],
  ['no-kubeconfig', 'current-context: "a\\nb"', /no usable context "a\\nb"/],
  ['bad-kubeconfig', 'words', /config: it must be a block of keys/],
  [
    'bad-kubeconfig',
    'users:\n- user:\n    password: *hunter2',
    /config:3:\d+: not valid YAML: unidentified alias\.$/,
  ],
  ['bad-kubeconfig', 'a: &a [*a]', /config:1:\d+: .*nested more than 64 levels/],
])('%s: fault %# names the file and the cause', async (code, config, message) => {
  await expect(access({ config }, 'config')).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});
