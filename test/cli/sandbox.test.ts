import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { request, until } from '../sandbox/client.ts';
import { KUBEROLL, kuberoll, run, scratch, start } from '../support/cli.ts';

const POD =
  'apiVersion: v1\nkind: Pod\nmetadata: { name: app }\nspec: { containers: [{ name: app, image: app }] }\n';

test('it runs a command with the variables set, and exits with its status', async () => {
  const cwd = scratch({
    'cases/s.yaml': '\uFEFFcluster:\r\n  madeBy: kube-up-2016\r\nmanifests: [app.yaml]\r\nfaults:\r\n',
    'cases/app.yaml': POD,
  });
  const script = 'echo "$PROJECT $KUBE_GCE_ZONE"; grep current-context "$KUBECONFIG"; exit 7';
  const result = await kuberoll(['sandbox', '--scenario', 'cases/s.yaml', '--', 'sh', '-c', script], { cwd });
  expect(result).toMatchObject({
    status: 7,
    stdout: 'demo us-central1-b\ncurrent-context: demo_kubernetes\n',
    stderr: '',
  });
});

test('with no command it writes its variables, logs each request, and serves until interrupted', async () => {
  const dir = join(scratch(), "it's here");
  const { child, done } = start(process.execPath, [KUBEROLL, 'sandbox', '--dir', dir]);
  await until(() => existsSync(join(dir, 'env')));
  const { stdout } = await run('sh', [
    '-c',
    '. "$0"/env; echo "$KUBEROLL_RELEASE_URL"; echo "$KUBECONFIG"',
    dir,
  ]);
  const [url, kubeconfig] = stdout.split('\n');
  expect([(await request('GET', `${url}/release/stable.txt?x=1`)).body, kubeconfig]).toEqual([
    'v1.34.3\n',
    join(dir, 'kubeconfig'),
  ]);
  const logged = JSON.parse(readFileSync(join(dir, 'requests.jsonl'), 'utf8'));
  expect(logged).toMatchObject({
    api: 'release',
    method: 'GET',
    path: '/release/stable.txt?x=1',
    status: 200,
  });
  child.kill('SIGINT');
  expect((await done).status).toBe(130);
});

test.each([
  ['a misspelt key', 'bootSecond: 1', /s\.yaml:1.*bootSeconds/s],
  ['an unknown release', 'cluster: { madeBy: kube-up-2016, version: v1.4.99 }', /v1\.4\.6/],
  ['a release of another time', 'cluster: { madeBy: kube-up-2016, version: v1.33.4 }', /kube-up-2026/],
  [
    'a script that does not parse',
    'cluster: { madeBy: kube-up-2026, groups: [{ name: a, script: "if" }] }',
    /cannot be set up.*syntax error/,
  ],
  ['a key for another kind of cluster', 'cluster: { madeBy: kuberoll, regional: true }', /cluster\.regional/],
  ['a broken pattern', 'faults: [{ match: "(" }]', /regular expression/],
  [
    'a manifest that is not there',
    'cluster: { madeBy: kube-up-2026 }\nmanifests: [app.yaml]',
    /Cannot read .*app\.yaml/,
  ],
])('a scenario with %s is refused in words', async (_, scenario, message) => {
  const result = await kuberoll(['sandbox', '--scenario', 's.yaml', '--', 'echo', 'ran'], {
    cwd: scratch({ 's.yaml': scenario }),
  });
  expect(result).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(message) });
});
