import { expectMastersHealthy, expectNodesHealthy, refusals } from '../support/expectations.ts';
import { NEW, OLD, operator, project } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { MASTER } from '../support/views.ts';
import { daemonSet, grants, imagesOf, isUninitialised } from './support.ts';

const BOTH = { cloudController: true, diskDriver: true };
const OF_THE_CONTROLLER = ['loadBalancerAdmin', 'securityAdmin', 'viewer'].map(
  (role) => `roles/compute.${role}`,
);
const ATTACHER = 'projects/demo/roles/kuberollDiskAttacher';
const ONE_NODE = [{ name: 'minion', count: 1 }];

async function made(config, scenario) {
  const box = await project({ nodePools: ONE_NODE, ...config }, scenario);
  await box.up();
  box.clearHistory();
  return box;
}

const defaultClasses = (box) =>
  box.cluster
    .list('storageclasses')
    .filter(
      ({ metadata }) => metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true',
    )
    .map(({ metadata }) => metadata.name);

test('nothing is installed or granted unless it is asked for', async () => {
  const box = await made();
  expect([box.cluster.list('daemonsets'), grants(box)]).toEqual([[], {}]);
});

test('`up` installs them with their roles, and `down` takes those back, but not the same role of the user', async () => {
  const serviceAccount = 'masters@demo.iam.gserviceaccount.com';
  const box = await project({ components: BOTH, masters: { serviceAccount }, nodePools: ONE_NODE });
  const { policy, accounts, defaultAccount } = box.world.compute.project;
  accounts.set(serviceAccount, { ...accounts.get(defaultAccount), email: serviceAccount });
  policy.bindings.push({ role: 'roles/compute.viewer', members: [`serviceAccount:${serviceAccount}`] });
  const before = structuredClone(policy.bindings);

  await box.up();

  expect(box.nodes().map(isUninitialised)).toEqual([false]);
  expect(defaultClasses(box)).toEqual(['standard-rwo']);
  expect(grants(box)).toEqual({
    demo: [ATTACHER, ...OF_THE_CONTROLLER, 'roles/compute.storageAdmin'].sort(),
    'kubernetes-node@demo.iam.gserviceaccount.com': ['roles/iam.serviceAccountUser'],
  });
  expect(await box.validate()).toMatchObject({ status: 'healthy' });
  box.clearHistory();
  await box.up();
  expect([(await box.apply()).changed, box.writes()]).toEqual([false, []]);

  const { kept } = await box.down();
  expect(policy.bindings).toEqual(before);
  expect(kept).toContainEqual(expect.objectContaining({ kind: 'role', name: ATTACHER }));
});

test("the role on a pool's own service account goes with the pool", async () => {
  const serviceAccount = 'batch@demo.iam.gserviceaccount.com';
  const box = await project({
    components: BOTH,
    nodePools: [...ONE_NODE, { name: 'batch', count: 0, serviceAccount }],
  });
  const { accounts, defaultAccount } = box.world.compute.project;
  accounts.set(serviceAccount, { ...accounts.get(defaultAccount), email: serviceAccount });
  await box.up();
  expect(Object.keys(grants(box))).toContain(serviceAccount);

  box.configure({ nodePools: ONE_NODE });
  await box.apply({ prune: true });

  expect(Object.keys(grants(box))).toEqual(['demo', 'kubernetes-node@demo.iam.gserviceaccount.com']);
});

test('a restore from before the cloud controller does not count a node that nothing initialises', async () => {
  const box = await made();
  const { backup } = await box.etcdSnapshot();
  box.configure({
    components: { cloudController: true },
    nodePools: [...ONE_NODE, { name: 'more', count: 1 }],
  });
  await box.apply();

  const { nodes } = await box.etcdRestore({ backup: backup.name, bootTimeout: '1m' });

  const waiting = box.nodes().filter(isUninitialised);
  expect(waiting).not.toEqual([]);
  expect(nodes.notReady).toEqual(waiting.map(({ metadata }) => metadata.name));
  await box.apply();
  expect(await box.validate()).toMatchObject({ status: 'healthy' });
});

test('they are turned on and off in a running cluster, with no master replaced', async () => {
  const box = await made();
  box.configure({ components: BOTH });
  const { plan } = await box.upgrade();
  expect(plan.findings).toMatchObject([
    { code: 'not-applied', message: expect.stringContaining('components.') },
  ]);

  expect(await box.apply()).toMatchObject({ status: 'done', masters: { replaced: [] } });
  expect(box.nodes().map(isUninitialised)).toEqual([false]);
  expect(box.metadata(box.get('instances', box.vmNames()[0]))['kuberoll-kubeadm']).toContain('external');

  box.configure({ components: {} });
  const kept = await box.apply();
  expect([kept.changed, kept.nodes.replaced]).toEqual([true, []]);
  expect(kept.plan.findings.map(({ message }) => message)).toEqual([
    expect.stringContaining('cloud controller, which stays'),
    expect.stringContaining('disk driver, which stays'),
  ]);

  box.configure({ components: { cloudController: false } });
  const metadata = { name: 'web' };
  box.cluster.apply([{ kind: 'Service', metadata, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } }]);
  expect(await refusals(box, () => box.apply())).toEqual([
    expect.stringMatching(/^component-in-use.*default\/web/),
  ]);
  box.cluster.remove('services', 'web');
  await box.apply({ prune: true });

  expect([box.cluster.list('daemonsets'), box.cluster.list('storageclasses'), grants(box)]).toEqual([
    [],
    [],
    {},
  ]);
  expect(box.bootCounts()[MASTER]).toBeUndefined();
  expect(box.metadata(box.get('instances', box.vmNames()[0]))['kuberoll-kubeadm']).not.toContain('external');
  expectNodesHealthy(box, { size: 1 });
});

test('they follow three masters up and back, for a colleague with no file too', async () => {
  const nodePools = [{ name: 'minion', autoscaling: { min: 1, max: 3 } }];
  const box = await made({ components: BOTH, masters: { count: 3 }, nodePools });
  const { args } = daemonSet(box, 'cluster-autoscaler').spec.template.spec.containers[0];

  const undo = box.withhold('cluster-autoscaler:v1.34');
  expect(await refusals(box, () => box.upgrade({ version: NEW }))).toEqual([
    expect.stringMatching(/^artifacts.*cluster-autoscaler:v1\.34\.4/),
  ]);
  undo();
  const colleague = operator(box, undefined, { env: { KUBECONFIG: box.env.KUBECONFIG } });
  const upgrade = (runtime) => colleague.upgrade({ version: NEW }, runtime);
  expect(await killAfter(box, /^PATCH \S+daemonsets/, 1, upgrade)).toBe(true);
  await upgrade();

  expect(imagesOf(box, 'cluster-autoscaler')).toEqual([expect.stringMatching(/:v1\.34\.4$/)]);
  expect(daemonSet(box, 'cluster-autoscaler').spec.template.spec.containers[0].args).toEqual(args);
  expectMastersHealthy(box, NEW);
  expect(box.nodes().map(isUninitialised)).toEqual([false]);

  await colleague.rollback();
  expect(imagesOf(box, 'cluster-autoscaler')).toEqual([expect.stringMatching(/:v1\.33\.5$/)]);
  expectMastersHealthy(box, OLD);
});

test('a node that is not initialised is not in service for a roll, `validate` or `up`, and `apply` repairs the cause', async () => {
  const box = await made({ components: { cloudController: true }, upgrade: { bootTimeout: '20s' } });
  const [old] = box.vmNames();
  box.cluster.remove('daemonsets', 'cloud-controller-manager', 'kube-system');

  await expect(box.upgrade({ only: 'nodes', force: true })).rejects.toThrow(
    /no cloud controller has initialised/,
  );
  expect([box.vmNames().includes(old), box.cordoned()]).toEqual([true, []]);
  await box.abort();

  const { policy } = box.world.compute.project;
  await box.apply();
  policy.bindings = policy.bindings.filter(({ condition }) => !condition);
  box.resize('kubernetes-minion-group', 2);
  await box.until(() => box.nodes().some(isUninitialised));
  await box.clock.sleep(1000);
  const { status, machines } = await box.validate();
  expect([status, machines.flatMap(({ problem }) => problem ?? [])]).toEqual([
    'unhealthy',
    [expect.stringContaining('initialised')],
  ]);

  await box.up();
  expect(box.nodes().map(isUninitialised)).toEqual([false, false]);
});

test('a controller that never gets Ready fails the run', async () => {
  const box = await made({ upgrade: { bootTimeout: '20s' } });
  box.configure({ components: { diskDriver: true } });
  const template = { metadata: { annotations: { 'sandbox.kuberoll.dev/ready-after': 'never' } } };
  box.after(/^PATCH \S+daemonsets\/disk-driver-controller/, () =>
    box.cluster.patch('daemonsets', 'disk-driver-controller', { spec: { template } }, 'kube-system'),
  );
  await expect(box.apply()).rejects.toMatchObject({ code: 'component-unready' });
  await expect(box.apply()).rejects.toMatchObject({ code: 'component-unready' });
});

test('what would fail is refused first, and the default StorageClass of the user stays the default', async () => {
  const box = await made();
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  box.cluster.apply([
    { kind: 'CSIDriver', metadata: { name: 'pd.csi.storage.gke.io' }, spec: {} },
    { kind: 'StorageClass', metadata: { name: 'mine', annotations }, provisioner: 'example.com/mine' },
  ]);
  box.configure({ components: { diskDriver: true } });
  const troubles = [box.deny('resourcemanager.projects.setIamPolicy'), box.withhold('csi-attacher')];
  expect(await refusals(box, () => box.apply())).toEqual([
    expect.stringMatching(/^artifacts.*csi-attacher/),
    expect.stringMatching(/^component-conflict.*CSIDriver pd.csi/),
    expect.stringMatching(/^permissions.*setIamPolicy/),
  ]);

  for (const undo of troubles) undo();
  box.cluster.remove('csidrivers', 'pd.csi.storage.gke.io');
  box.world.compute.project.roles.set(ATTACHER, { name: ATTACHER, deleted: true });
  await box.apply();
  expect(defaultClasses(box)).toEqual(['mine']);
  expect(box.world.compute.project.roles.get(ATTACHER)).toEqual({
    name: ATTACHER,
    includedPermissions: expect.arrayContaining(['compute.instances.attachDisk']),
  });
});

test('the default StorageClass is one that every pool can attach', async () => {
  const nodePools = [{ name: 'minion', count: 1, machineType: 'n4-standard-2' }];
  const box = await made({ components: { diskDriver: true }, nodePools });
  expect(defaultClasses(box)).toEqual(['hyperdisk-balanced-rwo']);
});

test('`artifacts` lists exactly the images that they run, from the mirror', async () => {
  const nodePools = [{ name: 'minion', autoscaling: { min: 1, max: 1 } }];
  const box = await made({ components: BOTH, nodePools });
  const running = box.cluster.list('daemonsets').flatMap(({ metadata }) => imagesOf(box, metadata.name));
  const listed = async () => (await box.artifacts()).artifacts.map(({ destination }) => destination);
  const all = await listed();
  box.configure({ components: {}, nodePools: ONE_NODE });
  const without = await listed();

  expect(new Set(running)).toEqual(new Set(all.filter((image) => !without.includes(image))));
  expect(running.filter((image) => !image.startsWith('127.0.0.1'))).toEqual([]);
});

test('on a Shared VPC, the plan names the roles that the cloud controller needs in the host project', async () => {
  const network = { project: 'host', name: 'shared' };
  const box = await project({ network, components: BOTH }, { sharedVpc: { project: 'host' } });
  await box.up({ dryRun: true });
  expect(box.findings()).toMatchObject([
    { code: 'shared-vpc', remedy: expect.stringMatching(/^Grant kubernetes-master@.*securityAdmin/) },
  ]);
});
