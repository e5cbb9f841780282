import { refusals } from '../support/expectations.ts';
import { operator, project } from '../support/harness.ts';
import { BUCKET } from '../support/views.ts';

test('made, upgraded by a colleague, a master removed and brought back, and deleted', async () => {
  const box = await project({ masters: { count: 3 }, nodePools: [{ name: 'minion', count: 1 }] });
  const empty = box.inventory();
  await box.up();

  const colleague = operator(box);
  await colleague.kubeconfig({});
  const putBack = box.withhold('^kube-proxy:v1.34.3');
  expect(await refusals(box, () => colleague.upgrade({ version: 'v1.34.3' }))).toEqual([
    expect.stringMatching(/^artifacts: .*kube-proxy:v1.34.3 is missing/),
  ]);
  putBack();
  await colleague.upgrade({ version: 'v1.34.3' }, { env: { CLUSTER_IP_RANGE: '10.244.0.0/14' } });
  expect(box.objectText('kubernetes/cluster.json')).not.toContain('10.244');
  await colleague.remove({ vm: 'kubernetes-master-003' });

  // The file still says v1.33.4.
  const { version, changes } = await box.up();
  expect([version, changes.map(({ kind }) => kind)]).toEqual(['v1.34.3', ['disk', 'VM']]);
  expect(await box.serial('kubernetes-master-003')).toContain('ready: v1.34.3 joined');
  expect((await box.validate()).status).toBe('healthy');

  const { kept } = await colleague.down();
  expect(box.inventory().filter((name) => name !== BUCKET)).toEqual(empty);
  expect(box.objectNames().filter((name) => !name.startsWith('kubernetes/etcd/'))).toEqual([]);
  expect(kept.filter(({ kind }) => kind === 'snapshot')).toHaveLength(box.list('snapshots').length);
});
