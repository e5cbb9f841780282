import { createHash } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pod } from '../sandbox/kubernetes/support/objects.ts';
import { kuberoll, ROOT, run, scratch } from '../support/cli.ts';
import { expectRolled } from '../support/expectations.ts';
import { nodeCluster } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

const UPGRADE_SH = join(ROOT, 'cluster/gce/upgrade.sh');
const OF_2016 = { madeBy: 'kube-up-2016', version: 'v1.4.6', masterVersion: 'v1.5.0' };

test('the upgrade that failed in 2016 works, through a symlink, and a second run writes nothing', async () => {
  const box = await nodeCluster(OF_2016, { manifests: [pod('bare')] });
  const cwd = scratch();
  symlinkSync(UPGRADE_SH, join(cwd, 'my upgrade.sh'));

  const first = await run('./my upgrade.sh', ['-N', 'v1.5.0'], { env: box.env, cwd });

  expect(first).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Instance template name: kubernetes-minion-template-v1-5-0$/m),
  });
  expect(first.stderr).toMatch(
    /startup-script is the largest, at \d\d,\d{3} of 32,768 bytes, minified from 3\d,\d{3}/,
  );
  expectRolled(box, { version: 'v1.5.0' });
  expect([box.peakVms(), box.ledger().peakUnavailable]).toEqual([3, 1]);

  const changes = box.changes();
  expect(await run(UPGRADE_SH, ['-N', 'v1.5.0'], { env: box.env })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Nothing to do'),
  });
  expect(box.changes()).toEqual(changes);

  const status = JSON.parse((await kuberoll(['status', '--json'], { env: box.env })).stdout);
  expect(status.masters).toEqual([{ name: 'kubernetes-master', version: 'v1.5.0', ready: true }]);
  expect(status.nodes).toEqual(
    box.vmNames().map((name) => ({
      name,
      group: GROUP,
      template: 'kubernetes-minion-template-v1-5-0',
      version: 'v1.5.0',
      ready: true,
      schedulable: true,
    })),
  );
});

test('a script that cannot fit is refused, with its key, file, size, limit and excess, before any request', async () => {
  const box = await nodeCluster(OF_2016);
  const noise = createHash('shake256', { outputLength: 40_000 }).digest('base64');
  const cwd = scratch({ 'big.sh': `#!/bin/bash\necho ${noise}\n` });

  const { status, stderr } = await kuberoll(
    ['upgrade', '-N', 'release/stable', '--yes', '--metadata-from-file', 'startup-script=big.sh'],
    { env: box.env, cwd },
  );

  expect(status).toBe(1);
  const [, size, excess] =
    /startup-script \(big\.sh\).*?(\d\d,\d{3}) bytes.*?(\d\d,\d{3}) over .*32,768/.exec(stderr);
  expect(Number(size.replace(',', '')) - Number(excess.replace(',', ''))).toBe(32_768);
  expect(box.requests).toEqual([]);
});

test.each([
  [[]],
  [['-N']],
  [['-x', 'v1.5.0']],
  [['-M', '-N', 'v1.5.0']],
  [['v1.5.0', '-N', 'more']],
  [['-N', '1.5.0']],
  [['-N', 'v1.05.0']],
])('upgrade.sh %j exits 1 with no request', async (args) => {
  const box = await nodeCluster(OF_2016);
  expect(await run(UPGRADE_SH, args, { env: box.env })).toMatchObject({ status: 1, stdout: '' });
  expect(box.requests).toEqual([]);
});

test('with no credentials, the message says what to run', async () => {
  const box = await nodeCluster();
  const { CLOUDSDK_AUTH_DISABLE_CREDENTIALS, ...env } = box.env;
  expect(await kuberoll(['status'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('gcloud auth application-default login'),
  });
  expect(box.requests).toEqual([]);
});

test('the demo runs the upgrade and shows its sizes', async () => {
  const { status, stdout, stderr } = await run(process.execPath, [join(ROOT, 'scripts/demo.js')]);
  expect(status).toBe(0);
  expect(stdout.match(/minion-group-\w+ +v1\.5\.0 +Ready/g)).toHaveLength(3);
  expect(stderr).toContain('of 32,768 bytes, minified from');
});
