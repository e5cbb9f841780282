import { harness, project } from '../support/harness.ts';

const NOT_READY = { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };

test.each(['kube-up-2016', 'kube-up-2026'])(
  '%s: the size comes from the cloud, whatever NUM_NODES says',
  async (madeBy) => {
    const box = await harness({ cluster: { madeBy, nodes: 5 } }, undefined, { env: { NUM_NODES: '3' } });
    expect(await box.validate()).toMatchObject({ status: 'healthy', expected: 6, ready: 6 });
    expect(box.writes()).toEqual([]);

    // The original took Unknown for ready, and passed any cluster with more nodes than it expected.
    const { name } = box.members('kubernetes-minion-group')[0];
    box.cluster.stop(name, { accident: true });
    box.cluster.patch('nodes', name, NOT_READY);
    const result = await box.validate();
    expect(result).toMatchObject({ status: 'unhealthy', ready: 5 });
    expect(result.machines).toContainEqual(
      expect.objectContaining({ name, problem: 'its Node is not Ready' }),
    );
    expect((await box.validate({ allowedNotReady: 1, wait: '1h', graceMs: 1000 })).status).toBe('degraded');
  },
);

test('a VM that its group cannot make counts, and waiting sees it arrive', async () => {
  const box = await harness({ cluster: { madeBy: 'kube-up-2026', nodes: 1 }, bootSeconds: 0.01 });
  const fix = box.stockout();
  box.resize('kubernetes-minion-group', 2);
  expect(await box.validate()).toMatchObject({ status: 'unhealthy', expected: 3, ready: 2 });
  box.after(/componentstatuses/, fix);
  expect((await box.validate({ wait: '100s' })).status).toBe('healthy');
});

test('three masters with one gone are degraded', async () => {
  const box = await project({ masters: { count: 3 } });
  await box.up();
  await box.deleteVm('kubernetes-master-003');
  await box.until(async () => (await box.validate()).status === 'degraded');
  expect(await box.validate()).toMatchObject({ mastersLacking: 1, strangers: ['kubernetes-master-003'] });
});

test('an API that does not answer is a failure that says so', async () => {
  const box = await harness({ cluster: { madeBy: 'kube-up-2026' } });
  await box.preempt('kubernetes-master');
  await expect(box.validate()).rejects.toMatchObject({ code: 'unreachable' });
});
