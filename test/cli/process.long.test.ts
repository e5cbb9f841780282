import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../sandbox/client.ts';
import { KUBEROLL, scratch, start } from '../support/cli.ts';
import { expectRolled } from '../support/expectations.ts';
import { NEW, nodeCluster, web } from '../support/harness.ts';

const UPGRADE = `"$NODE" "$KUBEROLL" upgrade -N ${NEW} --max-surge 0 --yes`;

function shell(script, env, cwd = scratch()) {
  return start('bash', ['-c', script], {
    cwd,
    env: { ...env, NODE: process.execPath, KUBEROLL, SHELL: '/bin/sh' },
  });
}

const twoNodes = () => nodeCluster({ nodes: 2 }, { manifests: web(2) });

test('under nohup, a roll outlives hang-ups, a full disk and the daemon that its hook leaves', async () => {
  const box = await twoNodes();
  const hooks = { preDrain: 'sleep 600 & echo $! >>daemons' };
  const cwd = scratch({ 'cluster.yaml': JSON.stringify({ upgrade: { hooks } }) });
  const { child, done } = shell(`exec nohup ${UPGRADE} --json >/dev/full 2>&1`, box.env, cwd);
  box.after(/eviction/, () => void child.kill('SIGHUP'));
  box.after(/recreateInstances/, () => void child.kill('SIGHUP'));

  const { status } = await done;

  for (const pid of readFileSync(join(cwd, 'daemons'), 'utf8').trim().split('\n')) process.kill(Number(pid));
  expect(status).toBe(0);
  expectRolled(box, { size: 2 });
});

test('a terminal that hangs up stops a roll, and further hang-ups do not cut the tidying short', async () => {
  const box = await twoNodes();
  const session = `trap '' HUP; ${UPGRADE} --state state & echo $! >pid; wait $!; echo $? >.new; mv .new status`;
  const cwd = scratch({ session });
  const read = (name) => Number(readFileSync(join(cwd, name), 'utf8'));
  const hangUp = () => void process.kill(read('pid'), 'SIGHUP');
  const terminal = shell(`exec script -qc '. ./session' /dev/null`, box.env, cwd);
  box.before(/eviction/, async () => {
    terminal.child.kill('SIGKILL');
    await terminal.done;
    box.before(/^PATCH \S+\/nodes/, hangUp);
    hangUp();
  });

  await until(() => existsSync(join(cwd, 'status')));

  expect([read('status'), box.cordoned()]).toEqual([130, []]);
  expect(readdirSync(join(cwd, 'state'), { recursive: true }).join()).not.toContain('lock.json');
});

test('a result that cannot be written is a failure, but one that nobody reads is not', async () => {
  const minify = 'echo "echo hello" >a.sh; "$NODE" "$KUBEROLL" minify a.sh';
  expect(await shell(`${minify} >/dev/full`).done).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Some output is lost.*ENOSPC.*\n$/),
  });
  expect(await shell(`set -o pipefail; ${minify} | true`).done).toMatchObject({ status: 0, stderr: '' });
});
