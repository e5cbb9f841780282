import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { codesOf } from '../support/expectations.ts';
import { kubeUpCluster, NEW, ownCluster } from '../support/harness.ts';
import { MASTER } from '../support/views.ts';

/** The upgrade is refused for this reason, and nothing at all is written. */
async function expectRefused(box, reason, options = {}, runtime = {}) {
  const error = await box.upgrade(options, runtime).then(
    () => undefined,
    (failure) => failure,
  );
  const findings = error?.findings?.filter(({ severity }) => severity === 'error') ?? [error ?? {}];
  expect(findings.map(({ code, message, remedy }) => `${code}: ${message} ${remedy}`).join('\n')).toMatch(
    reason,
  );
  expect(box.writes()).toEqual([]);
}

test.each([
  ['a version that does not exist', (box) => box.withhold('v1.34.3'), /no-release/],
  ['deletion protection', (box) => (box.masters()[0].deletionProtection = true), /--no-deletion-protection/],
  ['no data disk', (box) => box.masters()[0].disks.pop(), /data-disk/],
  [
    'an image that is gone',
    (box) => (box.get('disks', MASTER).sourceImage += '-gone'),
    /image: No VM can be made/,
  ],
  ['a missing permission', (box) => box.deny('compute.instances.create'), /lack compute.instances.create/],
  [
    'no right to act as its account',
    (box) => box.deny('iam.serviceAccounts.actAs'),
    /lack iam.serviceAccounts.actAs.* for roles\/iam.serviceAccountUser/,
  ],
  [
    'no right to make the state bucket',
    (box) => box.deny('storage.buckets.create'),
    /lack storage.buckets.create/,
  ],
  ['no quota for a snapshot', (box) => box.setQuota('SNAPSHOTS', 0), /1 more of the SNAPSHOTS quota/],
  [
    'an unknown machine type',
    (box) => box.configure({ masters: { machineType: 'e9-huge' } }),
    /no machine type e9-huge/,
  ],
  [
    'a value over the limit',
    (box) => box.configure({ masters: { metadata: { notes: 'x'.repeat(32_769) } } }),
    /notes/,
  ],
  [
    'an etcd downgrade',
    (box) => box.configure({ masters: { kubeEnv: { ETCD_VERSION: '3.0.17' } } }),
    /cannot read its data/,
  ],
])('%s is refused before anything is written', async (_, spoil, reason) => {
  const box = await kubeUpCluster();
  spoil(box);
  await expectRefused(box, reason);
});

test('a user who may not cordon the master is refused', async () => {
  const box = await kubeUpCluster({}, { kubernetes: { forbidden: ['patch nodes'] } });
  await expectRefused(box, /permissions: .* may not patch nodes/);
});

test('a master whose staged tarballs are gone is neither remade nor promised a way back', async () => {
  const box = await kubeUpCluster();
  await box.etcdSnapshot();
  box.emptyStagingBucket();
  box.clearHistory();
  const gone =
    /kubernetes-staging-\S+\/kubernetes-server-linux-amd64.tar.gz, which kube-env names, is missing/;

  await expectRefused(box, gone, { version: undefined }, { env: { MASTER_SIZE: 'e2-standard-4' } });
  await expect(box.etcdRestore({ backup: 'latest' })).rejects.toThrow(gone);
  expect(await box.plan()).toMatchObject({ ok: true, masters: { onFailure: 'stop' } });
  await box.upgrade();
  await expect(box.rollback()).rejects.toThrow(gone);
  expect(box.masterVersions()).toEqual([NEW]);
});

test('a target several minors away is refused with the steps to it, and so is a downgrade', async () => {
  const box = await kubeUpCluster({ version: 'v1.31.4' });
  await expectRefused(
    box,
    /`kuberoll upgrade release\/stable-1.32`, then `kuberoll upgrade release\/stable-1.33`, then `kuberoll upgrade v1.34.3`/,
  );
  await expectRefused(box, /downgrade: The masters would go down from v1.31.4 to v1.31.0/, {
    version: 'v1.31.0',
  });
  await expectRefused(box, /renews none/, { version: undefined, renewCertificates: true });
});

test('masters may not leave their kubelets too far behind', async () => {
  const box = await kubeUpCluster({ version: 'v1.31.0', masterVersion: NEW });
  await expectRefused(box, /kuberoll upgrade -N v1.34.3/, { version: 'v1.35.0' });
});

test('an image that the mirror lacks is found first', async () => {
  const box = await ownCluster();
  box.withhold(`kube-scheduler:${NEW}`);
  await expectRefused(box, /kube-scheduler/);
});

test("another cluster's kubeconfig is refused, even one that verifies nothing", async () => {
  const [box, other] = [await kubeUpCluster(), await kubeUpCluster()];
  const KUBECONFIG = join(box.cwd, 'other');
  const config = other.readKubeconfig();
  writeFileSync(KUBECONFIG, dump(config));
  await expectRefused(box, /wrong-context/, {}, { env: { KUBECONFIG } });

  const { server } = config.clusters[0].cluster;
  writeFileSync(
    KUBECONFIG,
    dump({
      ...config,
      clusters: [{ ...config.clusters[0], cluster: { server, 'insecure-skip-tls-verify': true } }],
    }),
  );
  await expectRefused(
    box,
    /TLS with .* failed/,
    {},
    { env: { KUBECONFIG, https_proxy: other.env.HTTPS_PROXY } },
  );
});

test('two masters are refused, since neither has a quorum alone', async () => {
  await expectRefused(
    await kubeUpCluster({ masters: 2 }),
    /quorum: .* 1 healthy member where a quorum takes 2/,
  );
});

test('a learner or two members that lag stop the plan', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { etcd } = box.cluster;
  const followers = etcd.members.filter((member) => member !== etcd.leader);
  const releases = followers.map(({ name }) => etcd.stall(name));
  box.cluster.patch('nodes', MASTER, { metadata: { labels: { written: 'since' } } });
  await expectRefused(box, /quorum: .* 1 healthy member where a quorum takes 2/);

  for (const release of releases) release();
  etcd.add('https://10.9.9.9:2380', true);
  await expectRefused(box, /quorum: .* is a learner/);
});

test('several masters whose etcd should answer and does not go on only if that is waived', async () => {
  const box = await kubeUpCluster({ masters: 3 }, { kubernetes: { forbidden: ['create pods/portforward'] } });
  expect(codesOf(await box.plan())).toEqual(['etcd-access']);
  await box.upgrade({ waive: ['etcd-access'] });
  expect(box.masterVersions()).toEqual(Array(3).fill(NEW));
  expect(box.ledger().quorumLost).toEqual([]);
});

test('a snapshot that does not match its checksum stops the run with the master untouched', async () => {
  const box = await kubeUpCluster();
  box.cluster.etcd.faults.add('bad-snapshot');
  await expect(box.upgrade()).rejects.toMatchObject({ code: 'bad-snapshot' });
  expect(box.boots).toEqual([]);
  expect(await box.etcdBackups()).toEqual([]);
});
