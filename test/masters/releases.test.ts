// Steps that the real programs of a release would not survive, in a sandbox that fails as they do.
import { expectMastersHealthy, refusals } from '../support/expectations.ts';
import { harness, kubeUpCluster, NEW } from '../support/harness.ts';

const found = ({ findings }, code) => findings.filter((finding) => finding.code === code);

test('three masters as kube-up makes them reach 1.34, without the flag that it removed and with no way to etcd', async () => {
  const box = await kubeUpCluster({ masters: 3, masterDebugging: false });
  const { plan } = await box.upgrade();

  expect(found(plan, 'removed-setting')).toMatchObject([
    {
      severity: 'notice',
      message: expect.stringContaining('KUBELET_ARGS loses the kubelet flag --register-schedulable'),
    },
  ]);
  expect(found(plan, 'etcd-access')).toMatchObject([{ severity: 'warning' }]);
  expect(plan.masters.backup).toEqual(['disks']);
  expectMastersHealthy(box, NEW);
  expect(box.ledger().quorumLost).toEqual([]);
  await expect(box.etcdMembers()).rejects.toMatchObject({
    remedy: expect.stringContaining('`etcd.endpoints`'),
  });
});

test('that flag is refused where the cluster file sets it, and if that is waived the master does not come up', async () => {
  const box = await kubeUpCluster();
  box.configure({ masters: { kubeEnv: { KUBELET_ARGS: '--register-schedulable=false' } } });
  expect(found(await box.plan(), 'removed-setting')).toMatchObject([{ severity: 'error' }]);
  await expect(box.upgrade({ waive: ['removed-setting'] })).rejects.toThrow(
    'unknown flag: --register-schedulable',
  );
});

test('a kube-up master is not moved to Arm with its x86 programs', async () => {
  const box = await kubeUpCluster();
  box.configure({
    masters: { machineType: 't2a-standard-4', image: 'ubuntu-os-cloud/ubuntu-2404-noble-arm64-v20251111' },
  });
  expect(await refusals(box, () => box.upgrade())).toContainEqual(
    expect.stringMatching(/kube-env names programs for amd64/),
  );
});

test('a master from before 1.5.4 goes to 1.6 only with a kube-master-certs', async () => {
  const box = await kubeUpCluster({ madeBy: 'kube-up-2016', version: 'v1.5.1' });
  const plan = await box.plan({ version: 'v1.6.0' });
  expect(found(plan, 'metadata-key')).toMatchObject([{ severity: 'error' }]);
  expect(found(plan, 'unchecked-step')).toMatchObject([{ severity: 'warning' }]);

  box.configure({ masters: { metadata: { 'kube-master-certs': "CA_KEY: ''\n" } } });
  await box.upgrade({ version: 'v1.6.0' });
  expectMastersHealthy(box, 'v1.6.0');
});

test('`up` refuses an etcd and a flag that its version does not start with', async () => {
  const config = {
    pins: { etcd: '3.5.24-0' },
    kubeadm: { kubeletArgs: { 'pod-infra-container-image': 'pause' } },
  };
  const box = await harness({}, { version: 'v1.36.3', ...config });
  await expect(box.up()).rejects.toMatchObject({
    findings: [{ code: 'etcd-version' }, { code: 'removed-setting' }],
  });
  expect(box.writes()).toEqual([]);
});
