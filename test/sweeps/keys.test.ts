// No key of cluster.yaml is ignored in silence. A new key fails here until it has a row.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cli.ts';
import { NEW, project } from '../support/harness.ts';

/** These say which cluster is meant, or steer one run, and are no property of a cluster. */
const OF_A_RUN =
  /^(project|name|state|context|limit|vars|network\.proxyUrl|(nodePools\.)?upgrade\b.*|etcd\.(endpoints|ca|cert|key|keep)\b.*)$/;

const MACHINE = {
  machineType: 'e2-standard-4',
  image: 'debian-cloud/family/debian-12',
  diskSizeGb: 55,
  diskType: 'pd-ssd',
  diskKmsKey: 'projects/demo/locations/us-central1/keyRings/r/cryptoKeys/k',
  metadata: { note: 'text' },
  kubeEnv: { A: 'b' },
  zones: ['us-central1-c'],
  serviceAccount: 'other@elsewhere.iam.gserviceaccount.com',
  tags: ['lb'],
  labels: { team: 'web' },
  properties: { canIpForward: true },
};
const SHARED = {
  'steps.before': 'echo',
  'steps.after': 'echo',
  'kubeadm.kubelet': { maxPods: 50 },
  'kubeadm.kubeletArgs': { v: 2 },
};
const within = (block, values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`${block}.${key}`, value]));

/** Another value for each key. A switch needs no row, and `*` stands for each key of a block. */
const VALUES = {
  ...SHARED,
  zone: 'us-central1-c',
  version: NEW,
  registry: 'REGISTRY/other',
  downloads: 'DOWNLOADS/other',
  addons: { hello: '{ apiVersion: v1, kind: ConfigMap, metadata: { name: hello } }' },
  'etcd.schedule': '1h',
  'images.*': 'REGISTRY/other:3.5.99-0',
  'pins.*': '1.99.0',
  'kubeadm.cluster': { apiServer: { certSANs: ['api.example.com'] } },
  'kubeadm.kubeProxy': { mode: 'nftables' },
  'kubeadm.patches.*': { metadata: { annotations: { a: 'b' } } },
  ...within('masters', { ...MACHINE, count: 3, dataDiskSizeGb: 50 }),
  ...within('nodePools', {
    ...MACHINE,
    ...SHARED,
    name: 'other',
    count: 1,
    group: 'other',
    prefix: 'other',
    nodeLabels: { team: 'web' },
    nodeTaints: ['a=b:NoSchedule'],
    scopes: ['cloud-platform'],
    localSsds: 1,
    maxPerGroup: 1,
    autoscaling: { min: 1, max: 4 },
    accelerators: [{ type: 'nvidia-tesla-t4', count: 1 }],
  }),
  ...within('network', {
    name: 'other',
    project: 'other-project',
    subnet: 'other',
    podRangeName: 'other',
    nodeRange: '10.50.0.0/22',
    podRange: '10.96.0.0/14',
    serviceRange: '10.1.0.0/16',
    dnsDomain: 'example.local',
    apiSourceRanges: ['203.0.113.0/24'],
    sshSourceRanges: [],
    apiNames: ['api.example.com'],
  }),
};

function keysOf(schema, key = '') {
  const { properties } =
    [schema, ...(schema.anyOf ?? [])]
      .map((form) => (key === 'nodePools' && form.items) || form)
      .find((form) => form.properties) ?? {};
  if (!properties || key in VALUES) return [{ key, isSwitch: JSON.stringify(schema).includes('"boolean"') }];
  return Object.entries(properties).flatMap(([name, inner]) => keysOf(inner, key ? `${key}.${name}` : name));
}

const KEYS = keysOf(JSON.parse(readFileSync(join(ROOT, 'cluster.schema.json'), 'utf8'))).filter(
  ({ key }) => !OF_A_RUN.test(key),
);
const FILE = { registry: 'REGISTRY', downloads: 'DOWNLOADS', nodePools: [{ name: 'minion', count: 2 }] };

let box;

/** With the sandbox's own mirrors, whose variables would otherwise beat the file. */
const write = (file) =>
  box.writeConfig(
    JSON.parse(JSON.stringify(file).replace(/REGISTRY|DOWNLOADS/g, (name) => box.env[`KUBEROLL_${name}`])),
  );

beforeAll(async () => {
  box = await project({}, {}, { env: { KUBE_GCE_ZONE: '', KUBEROLL_REGISTRY: '', KUBEROLL_DOWNLOADS: '' } });
  write(FILE);
  await box.apply();
}, 120_000);

/** What a dry run says, or the refusal. A note that the stored spec differs is no effect on the cluster. */
async function verdictOf(command) {
  box.clearHistory();
  const result = await box[command](command === 'plan' ? {} : { dryRun: true }).catch((error) => {
    if (!error.code || (error.findings?.[0].code ?? error.code).startsWith('config-')) throw error;
    return { findings: [error] };
  });
  const { changes = [], addons = [], masters, nodes, findings = box.findings() } = result.plan ?? result;
  return [
    ...changes.filter(({ kind }) => kind !== 'stored spec').map(({ name }) => name),
    ...[masters, ...(nodes?.groups ?? [])].flatMap((part) => part?.replace ?? []),
    ...addons,
    ...findings.map(({ code }) => code),
  ];
}

const COMMANDS = process.env.KUBEROLL_TEST_EXHAUSTIVE ? ['apply', 'up', 'plan'] : ['apply'];

describe.each(COMMANDS)('%s', (command) => {
  test('has nothing to say of the file that made the cluster', async () => {
    write(FILE);
    expect(KEYS.length).toBeGreaterThan(60);
    expect(await verdictOf(command)).toEqual([]);
  });

  test.each(KEYS)('acts on $key, or says why not', async ({ key, isSwitch }) => {
    const value = VALUES[key] ?? VALUES[key.replace(/[^.]+$/, '*')] ?? (isSwitch || undefined);
    expect(value).toBeDefined();
    const file = structuredClone(FILE);
    const path = key.replace(/^nodePools/, '$&.0').split('.');
    path.slice(0, -1).reduce((block, name) => (block[name] ??= {}), file)[path.at(-1)] = value;
    write(file);
    expect(await verdictOf(command)).not.toEqual([]);
  });
});
