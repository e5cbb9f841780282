import { kubeconfig } from '../../../src/apply/kubeconfig.ts';
import { remove } from '../../../src/apply/masters/remove.ts';
import { upgrade } from '../../../src/apply/upgrade.ts';
import { BUCKET, census, objectsOf, objectText, operator, project, refusals } from './support.ts';

test('made, upgraded by a colleague, a master removed and brought back, and deleted', async () => {
  const { box, me } = await project({ masters: { count: 3 }, nodePools: [{ name: 'minion', count: 1 }] });
  const empty = census(box);
  await me.up();

  const colleague = operator(box);
  await kubeconfig({}, colleague.runtime());
  const putBack = box.withhold('^kube-proxy:v1.34.3');
  expect(await refusals(box, () => upgrade({ version: 'v1.34.3' }, colleague.runtime()))).toEqual([
    expect.stringMatching(/^artifacts: .*kube-proxy:v1.34.3 is missing/),
  ]);
  putBack();
  await upgrade({ version: 'v1.34.3' }, colleague.runtime({ env: { CLUSTER_IP_RANGE: '10.244.0.0/14' } }));
  expect(objectText(box, 'kubernetes/cluster.json')).not.toContain('10.244');
  await remove({ vm: 'kubernetes-master-003' }, colleague.runtime());

  // The file still says v1.33.4.
  const { version, changes } = await me.up();
  expect([version, changes.map(({ kind }) => kind)]).toEqual(['v1.34.3', ['disk', 'VM']]);
  expect(await box.serial('kubernetes-master-003')).toContain('ready: v1.34.3 joined');
  expect((await me.validate()).status).toBe('healthy');

  const { kept } = await colleague.down();
  expect(census(box).filter((name) => name !== BUCKET)).toEqual(empty);
  expect(objectsOf(box).filter((name) => !name.startsWith('kubernetes/etcd/'))).toEqual([]);
  expect(kept.filter(({ kind }) => kind === 'snapshot')).toHaveLength(box.list('snapshots').length);
});
