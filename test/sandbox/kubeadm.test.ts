import { startSandbox } from '../support/sandbox.ts';
import { computeOf, until, ZONE } from './client.ts';

const MASTER = 'kubernetes-master';

// Running `up` takes seconds, so the cases share one cluster, and the most harmful comes last.
let box, compute, node;
beforeAll(async () => {
  box = await startSandbox({
    cluster: { madeBy: 'kuberoll', nodes: 1 },
    bootSeconds: 0,
    newAccountSeconds: 0,
  });
  compute = computeOf(box);
  node = box.members('kubernetes-minion-group')[0].name;
});

const consoleLine = async (vm, line = /kuberoll-boot: (ready|failed).*/) =>
  (await until(() => line.exec(box.serial(vm))))[0];

async function reboot(vm, line?: RegExp) {
  await compute.change('POST', `${ZONE}/instances/${vm}/reset`);
  return consoleLine(vm, line);
}

test('a cluster made by `up` opens with nothing logged, and its VMs rejoin after a reset', async () => {
  expect([box.boots, box.requests, box.cluster.list('nodes').length]).toEqual([[], [], 2]);
  expect(box.serial(MASTER)).toContain('kuberoll-boot: ready: v1.33.4 founded');
  for (const vm of [MASTER, node]) expect(await reboot(vm)).toBe('kuberoll-boot: ready: v1.33.4 rejoined');
});

test('a VM does not boot without each download, image, firewall rule and grant that it needs', async () => {
  for (const [artifact, failure] of [
    ['/kubelet$', /failed: download: .*kubelet/],
    ['^pause:', /failed: image: .*pause/],
  ]) {
    const putBack = box.withhold(artifact);
    expect(await reboot(node)).toMatch(failure);
    putBack();
  }
  for (const { name } of box.list('firewalls')) await compute.change('DELETE', `global/firewalls/${name}`);
  expect(await reboot(node, /Waiting: .*/)).toContain(
    `no firewall rule lets this VM reach ${MASTER} on port 443`,
  );

  const [{ policy }] = box.buckets.values();
  const grants = policy.bindings.splice(0);
  expect(await reboot(MASTER)).toMatch(/failed: bucket: .*403/);
  policy.bindings = grants;
});

test('a master made again on an empty disk does not found a second cluster', async () => {
  const { disks, ...master } = await compute.get(`${ZONE}/instances/${MASTER}`);
  const { sourceImage } = box.get('disks', MASTER);
  await compute.change('DELETE', `${ZONE}/instances/${MASTER}`);
  const blank = [
    { boot: true, initializeParams: { sourceImage } },
    { deviceName: disks[1].deviceName, initializeParams: { diskSizeGb: 10 } },
  ];
  await compute.change('POST', `${ZONE}/instances`, { ...master, disks: blank });
  expect(await consoleLine(MASTER)).toContain('failed: empty-disk');
});
