import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ignoredVariables } from '../../src/config/ignored.ts';
import { loadOfflineSpec } from '../../src/config/spec.ts';
import { VARIABLES } from '../../src/config/variables.ts';
import { ROOT, scratch } from '../support/cli.ts';

const named = (env, command) => ignoredVariables(env, command).map(({ message }) => message.split(' ')[0]);

test("the original's variables are read as it read them", async () => {
  const env = {
    MASTER_DISK_SIZE: '1TB',
    PREEMPTIBLE_NODE: 'true',
    PREEMPTIBLE_MASTER: 'True',
    MAX_INSTANCES_PER_MIG: '-1',
    NODE_SCOPES: 'storage-ro,https://www.googleapis.com/auth/pubsub',
    KUBE_NODE_LABELS: 'tier=web,empty=',
    CLUSTER_IP_RANGE: '10.244.0.0/14',
    KUBE_GCE_NETWORK: '',
  };
  const { masters, nodePools, network } = await loadOfflineSpec({}, { env, cwd: scratch() });
  expect(masters).toMatchObject({ dataDiskSizeGb: 1024, preemptible: false });
  expect(network).toEqual({ podRange: '10.244.0.0/14' });
  expect(nodePools[0]).toMatchObject({
    preemptible: true,
    maxPerGroup: 0,
    nodeLabels: { tier: 'web', empty: '' },
    scopes: [
      'https://www.googleapis.com/auth/devstorage.read_only',
      'https://www.googleapis.com/auth/pubsub',
    ],
  });
});

test('one that is not supported is named, without its value', () => {
  const env = {
    MULTIZONE: 'true',
    KUBE_PASSWORD: 'hunter2',
    KUBE_ENABLE_CLUSTER_UI: 'false',
    ETCD_IMAGE: '3',
    NUM_NODES: '5',
  };
  expect(named(env, 'up')).toEqual(['ETCD_IMAGE', 'KUBE_ENABLE_CLUSTER_UI', 'KUBE_PASSWORD', 'MULTIZONE']);
  expect(JSON.stringify(ignoredVariables(env, 'up'))).not.toContain('hunter2');
});

test("what is empty, what asks for what we do anyway, and what is no business of kube-up's, are not", () => {
  const env = {
    MULTIZONE: '',
    KUBE_GCE_ENABLE_IP_ALIASES: 'true',
    KUBE_EDITOR: 'vi',
    PATH: '/bin',
    KUBERNETES_PROVIDER: 'gce',
  };
  expect(named(env, 'up')).toEqual([]);
});

test('an upgrade names those that only shape a new cluster', () => {
  expect(named({ PREEMPTIBLE_NODE: 'true', NODE_SIZE: 'e2-standard-4' }, 'upgrade')).toEqual([
    'PREEMPTIBLE_NODE',
  ]);
});

test('the manual lists every variable that is read', () => {
  const manual = readFileSync(join(ROOT, 'docs/configuration.md'), 'utf8');
  expect(VARIABLES.map(({ name }) => name).filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
