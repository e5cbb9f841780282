// Clusters of `up` on their way through the newer releases, in a sandbox that fails as their real programs do.
import { project } from '../support/harness.ts';

const found = ({ findings }, code) => findings.filter((finding) => finding.code === code);

async function clusterAt(version, config = {}) {
  const box = await project({ nodePools: [{ name: 'minion', count: 1 }], ...config, version });
  await box.up();
  box.clearHistory();
  return box;
}

test('etcd 3.5 goes with the masters to 3.6 for 1.36, and through the advised patch on its way to 3.7', async () => {
  const box = await clusterAt('v1.35.0', { pins: { etcd: '3.5.26-0' } });
  box.configure({ pins: {} });
  const to = (version, more) => box.upgrade({ version, ...more });
  const etcd = () => box.cluster.etcd.members[0].version;

  expect(found(await box.plan({ version: 'v1.36.3' }), 'etcd-version')).toMatchObject([
    { severity: 'error', remedy: expect.stringContaining('--allow-etcd-upgrade') },
  ]);
  await to('v1.36.3', { allowEtcdUpgrade: true });
  expect(etcd()).toBe('3.6.8');
  await to('v1.37.2');
  expect(etcd()).toBe('3.6.11');
  const { plan } = await to('v1.37.2', { allowEtcdUpgrade: true });
  expect([etcd(), found(plan, 'etcd-version')]).toEqual(['3.7.0', []]);
});

test('masters whose etcd image cannot restore are not replaced for it, and go back by their disks', async () => {
  const box = await clusterAt('v1.34.1', { pins: { etcd: '3.6.4-0' } });
  box.configure({ pins: {} });
  expect(await box.upgrade()).toMatchObject({ changed: false });

  const { backup } = await box.etcdSnapshot();
  box.cluster.apply([{ kind: 'ConfigMap', metadata: { name: 'later' } }]);
  await box.etcdRestore({ backup: backup.name });
  expect(box.cluster.get('configmaps', 'later')).toBeUndefined();
});

test('port-forward keeps working while three masters pass the change of the kubelet client', async () => {
  const box = await clusterAt('v1.35.0', { masters: { count: 3 } });
  await box.upgrade({ version: 'v1.36.3', only: 'masters' });

  const statuses = box.requests
    .filter(({ path }) => path.includes('/portforward'))
    .map(({ status }) => status);
  expect(statuses).toContain(101);
  expect(statuses).not.toContain(403);
});
