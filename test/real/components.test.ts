import { CATALOG } from '../../src/components/catalog.ts';
import { awaitComponents, installComponents } from '../../src/components/install.ts';
import { outdated } from '../../src/components/plan.ts';
import { eventually } from '../sandbox/kubernetes/support/client.ts';
import { testRuntime } from '../support/runtime.ts';
import { renderedComponents } from './support/components.ts';
import { startControlPlane } from './support/control-plane.ts';

const READ = 'get,list,watch';
const lease = (name) => [
  'create leases.coordination.k8s.io',
  `get,update leases.coordination.k8s.io ${name}`,
];

/** What the programs' sources ask of the API server: verbs, `resource.group/subresource`, and perhaps a name. */
const NEEDS = {
  cloudController: [
    `${READ},update,patch,delete nodes`,
    'patch nodes/status',
    'list,watch services',
    'patch services/status',
    'create,patch events',
    'create,list,watch configmaps',
    'get configmaps extension-apiserver-authentication',
    ...lease('cloud-controller-manager'),
  ],
  diskDriver: [
    `${READ},create,patch,delete persistentvolumes`,
    `${READ},update persistentvolumeclaims`,
    'patch persistentvolumeclaims/status',
    `${READ} nodes`,
    `${READ} storageclasses.storage.k8s.io`,
    `${READ} csinodes.storage.k8s.io`,
    'list,watch volumeattributesclasses.storage.k8s.io',
    `${READ},patch volumeattachments.storage.k8s.io`,
    'patch volumeattachments.storage.k8s.io/status',
    'create,patch events',
    ...['', 'external-attacher-leader-', 'external-resizer-'].flatMap((prefix) =>
      lease(`${prefix}pd-csi-storage-gke-io`),
    ),
  ],
  autoscaler: [
    `${READ},update nodes`,
    'create pods/eviction',
    'create,patch events',
    'create,list,watch configmaps',
    'get,update,delete configmaps cluster-autoscaler-status',
    ...[
      'pods',
      'namespaces',
      'services',
      'replicationcontrollers',
      'persistentvolumes',
      'persistentvolumeclaims',
      'jobs.batch',
      'poddisruptionbudgets.policy',
      ...['daemonsets', 'replicasets', 'statefulsets'].map((name) => `${name}.apps`),
      ...['storageclasses', 'csinodes', 'csidrivers', 'csistoragecapacities', 'volumeattachments'].map(
        (name) => `${name}.storage.k8s.io`,
      ),
      ...['deviceclasses', 'resourceclaims', 'resourceslices'].map((name) => `${name}.resource.k8s.io`),
    ].map((resource) => `list,watch ${resource}`),
    ...lease('cluster-autoscaler'),
  ],
};

const NEVER = [
  'get,list secrets',
  'create,delete pods',
  'create serviceaccounts/token',
  'update configmaps kubeadm-config',
  'update leases.coordination.k8s.io kube-scheduler',
];

describe.each(['v1.33.4', 'v1.34.3'])('Kubernetes %s', (version) => {
  let plane, session, components;

  beforeAll(async () => {
    [plane, components] = await Promise.all([startControlPlane(version), renderedComponents(version)]);
    const kube = await plane.kubeAs({ commonName: 'admin', organization: 'system:masters' });
    session = { ...testRuntime(), kube, spec: { upgrade: { bootTimeout: 60_000 } } };
    await installComponents(session, components);
  });
  afterAll(() => plane.close());

  async function isAllowed(name, verb, what, objectName) {
    const [, resource, group, subresource] = /^(\w+)(?:\.([^/]+))?(?:\/(\w+))?$/.exec(what);
    const { body } = await plane.api.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      spec: {
        user: `system:serviceaccount:kube-system:${CATALOG[name].controller}`,
        resourceAttributes: {
          verb,
          group,
          resource,
          subresource,
          name: objectName,
          namespace: 'kube-system',
        },
      },
    });
    return body.status.allowed;
  }

  async function rightsOf(name, lines) {
    const found = { held: [], lacked: [] };
    for (const [verbs, what, objectName] of lines.map((line) => line.split(' ')))
      for (const verb of verbs.split(','))
        found[(await isAllowed(name, verb, what, objectName)) ? 'held' : 'lacked'].push(`${verb} ${what}`);
    return found;
  }

  test('the API server keeps every object as it was written, so a second run has nothing to apply', async () => {
    for (const component of components) expect(await outdated(session.kube, component)).toEqual([]);
  });

  test('the controllers run on a master, and only the disk agent on a node that is not initialised', async () => {
    const taints = {
      master: 'node-role.kubernetes.io/control-plane',
      node: 'node.cloudprovider.kubernetes.io/uninitialized',
    };
    for (const [name, key] of Object.entries(taints)) {
      const labels = { 'kubernetes.io/os': 'linux', ...(name === 'master' && { [key]: '' }) };
      const size = { cpus: 2, memoryMb: 4096 };
      await plane.kubelets.boot({ name, version, zone: 'a', address: '10.0.0.2', labels, ...size });
      await plane.api.patch(`/api/v1/nodes/${name}`, { spec: { taints: [{ key, effect: 'NoSchedule' }] } });
    }
    await awaitComponents(session, components);

    const { items } = await plane.api.read('/api/v1/namespaces/kube-system/pods');
    expect(
      items.map(({ metadata, spec }) => `${spec.nodeName} ${metadata.labels['k8s-app']}`).sort(),
    ).toEqual([
      'master cloud-controller-manager',
      'master cluster-autoscaler',
      'master disk-driver-controller',
      'master disk-driver-node',
      'node disk-driver-node',
    ]);
  });

  test.each(Object.keys(NEEDS))(
    'the account of the %s may do its work, and cannot take over',
    async (name) => {
      await eventually(async () => expect((await rightsOf(name, NEEDS[name])).lacked).toEqual([]));
      expect((await rightsOf(name, NEVER)).held).toEqual([]);
    },
  );
});
