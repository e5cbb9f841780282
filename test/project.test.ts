import { createRequire } from 'node:module';
import { join } from 'node:path';
import { ROOT, run, scratch } from './support/cli.ts';

const { guarded } = createRequire(import.meta.url)('./support/loopback-only.cjs');

// The guard wraps a stand-in for `connect`, so that this test opens no socket even if the guard fails.
test.each([
  [[{ host: 'example.invalid', port: 443 }], false],
  [[[{ host: '127.example.invalid', port: 80 }, null]], false],
  [[443, 'example.invalid'], false],
  [[{ host: '127.0.0.1', port: 80 }], true],
  [[{ path: 'socket' }], true],
])('the guard on connections, given %j, lets it through: %s', (args, allowed) => {
  let reached = false;
  const attempt = () => guarded(() => (reached = true))(...args);
  if (allowed) attempt();
  else expect(attempt).toThrow(/only connect to loopback/);
  expect(reached).toBe(allowed);
});

test.each([
  ['commands/a.ts', '../run/b.ts', 0],
  ['machine/a.ts', '../nodes/b.ts', 1],
  ['masters/a.ts', '../nodes/b.ts', 1],
  ['boot/a.ts', './kubeadm/b.ts', 0],
  ['nodes/a.ts', '../boot/kubeadm/b.ts', 1],
  ['nodes/a.ts', '../boot/kube-env/b.ts', 1],
  ['nodes/a.ts', '../boot/custom.ts', 1],
  ['core/a.ts', '../gce/b.ts', 1],
  ['sandbox/a.ts', '../gce/b.ts', 1],
  ['cli/roll/a.ts', '../../sandbox/b.ts', 1],
])('an import of %s from %s gives exit %d', async (file, target, status) => {
  const src = scratch({ [file]: `const b = await import('${target}');` });
  expect(await run(process.execPath, [join(ROOT, 'scripts/check-imports.js'), src])).toMatchObject({
    status,
  });
});

test.each([
  ['run/a.ts', 'Lock.acquire(store)', 0],
  ['commands/a.ts', 'Lock.acquire(store)', 1],
  ['machine/destroy.ts', "compute.act(group, 'recreateInstances')", 0],
  ['nodes/a.ts', "compute.act(group, 'recreateInstances')", 1],
  ['nodes/a.ts', "compute.act(group, 'deleteInstances')", 1],
  ['masters/a.ts', "compute.act(vm, 'delete')", 1],
  ['machine/grow.ts', "compute.act(group, 'resize')", 0],
  ['infrastructure/a.ts', "({ method: 'resize' })", 1],
])('%s with `%s` gives exit %d', async (file, code, status) => {
  const check = await run(process.execPath, [
    join(ROOT, 'scripts/check-imports.js'),
    scratch({ [file]: code }),
  ]);
  expect(check.status).toBe(status);
});
