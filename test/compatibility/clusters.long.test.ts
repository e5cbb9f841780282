// What the commands print and what they ask Compute Engine to create, compared with the first release.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { dump } from 'js-yaml';
import { scratch } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { command, interrupt } from './support/command.ts';
import { expectKept, expectUnchanged, namesIn } from './support/golden.ts';
import { KUBE_UP_2026 } from './support/kube-up.ts';
import { digest, watchMachines } from './support/machines.ts';
import { outputFacts } from './support/output.ts';
import { NEW_KEYS, withReleasedScript } from './support/scripts.ts';

const OLD = 'v1.33.4';
const NEW = 'v1.34.3';

const FILES = {
  'before.sh': '#!/bin/sh\n# Hardens the VM.\nsysctl -w kernel.dmesg_restrict=1\n',
  'join.sh.liquid':
    '#!/bin/bash\n# Joins the cluster.\n/opt/join --version {{ version }} --team {{ team }}\n',
  'addon.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: greeting, namespace: default }\n',
  'public.sh': '#!/bin/sh\nctr image pull registry.k8s.io/pause:3.10\ncurl -O https://example.com/tool\n',
  'broken.sh': '#!/bin/sh\nif true\n',
  'long.sh': `#!/bin/bash\n${'echo "This line is repeated until the script must be packed."\n'.repeat(700)}`,
};

const MANY_SETTINGS = {
  name: 'prod',
  vars: { team: 'data' },
  masters: {
    count: 3,
    zones: ['us-central1-a', 'us-central1-b', 'us-central1-c'],
    machineType: 'n2-standard-4',
    diskSizeGb: 30,
    dataDiskSizeGb: 40,
    tags: ['audited'],
    labels: { tier: 'control' },
    metadata: { 'enable-oslogin': 'TRUE' },
  },
  nodePools: [
    { name: 'minion', count: 1, diskType: 'pd-ssd', diskSizeGb: 50, scopes: ['cloud-platform'] },
    {
      name: 'batch',
      count: 1,
      machineType: 'n2-standard-8',
      preemptible: true,
      localSsds: 1,
      serviceAccount: 'default',
      nodeLabels: { 'example.com/kind': 'batch' },
      nodeTaints: ['batch=true:NoSchedule'],
      kubeadm: { kubelet: { maxPods: 16 } },
      steps: { after: { file: 'join.sh.liquid' } },
    },
    { name: 'arm', count: 0, machineType: 't2a-standard-2' },
  ],
  network: { name: 'own', private: true, serviceRange: '10.1.0.0/16', apiNames: ['api.example.com'] },
  pins: { coredns: 'v1.12.1' },
  steps: { before: { file: 'before.sh' } },
  addons: { greeting: { file: 'addon.yaml' } },
  kubeadm: {
    cluster: { apiServer: { extraArgs: [{ name: 'event-ttl', value: '2h' }] } },
    kubeProxy: { mode: 'nftables' },
    kubeletArgs: { v: 2 },
    patches: { etcd: { spec: { containers: [{ name: 'etcd', resources: { requests: { cpu: '500m' } } }] } } },
  },
};

/** Runs commands in a folder of their own, and keeps what each one printed and created. */
async function session(scenario, config) {
  const box = scenario && (await startSandbox({ bootSeconds: 0, newAccountSeconds: 0, ...scenario }));
  const machines = box && watchMachines(box);
  const cwd = scratch(FILES);
  const configure = (next) => writeFileSync(join(cwd, 'cluster.yaml'), dump(next));
  if (config) configure(config);
  const facts = [];
  const created = {};
  let count = 0;

  async function run(line, { env = {}, exits = 0 } = {}) {
    const result = await command(line, { cwd, env: { ...box?.env, ...env } });
    if (result.status !== exits)
      throw new Error(`kuberoll ${line} exited ${result.status}, not ${exits}:\n${result.stderr}`);
    const title = `${String(++count).padStart(2, '0')} ${line.replace(/(-group)-\w{4}\b/, '$1-xxxx')}`;
    facts.push(...outputFacts(line, result.stdout).map((fact) => `${title} | ${fact}`));
    for (const [path, body] of Object.entries(machines?.take() ?? {})) created[`${title} | ${path}`] = body;
    return result;
  }
  return { box, cwd, configure, run, facts, created };
}

function expectAsReleased(name, { facts, created }) {
  if (facts.length > 0) expectKept(`output/${name}`, facts);
  expectUnchanged(`created/${name}`, created);
}

test('every check that could be waived still can be', async () => {
  const { run } = await session({});
  const waivers = namesIn('waivers.txt').map((name) => `--waive ${name}`);
  const { stdout } = await run(`down --json --dry-run ${waivers.join(' ')}`);
  expect(JSON.parse(stdout).ok).toBe(true);
});

test('the offline commands', async () => {
  const offline = await session(undefined, { project: 'demo', version: OLD, ...MANY_SETTINGS });
  const { run, cwd, created } = offline;
  await run('lint --json');
  await run('lint --json --minify long.sh');
  await run('lint --json long.sh broken.sh absent.sh', { exits: 1 });
  await run('lint --format sarif broken.sh', { exits: 1 });
  const mirrors = { KUBEROLL_REGISTRY: 'mirror.internal', KUBEROLL_DOWNLOADS: 'https://mirror.internal' };
  await run('lint --json public.sh', { env: mirrors });
  await run('minify --json before.sh');
  await run('minify --json broken.sh', { exits: 1 });
  await run('artifacts --json');
  await run('render --json --out out/usual');
  await run('render --json --out out/packed --limit 16000');
  await run('render --json --out out/absent --config absent.yaml', { exits: 1 });
  await run('no-such-command', { exits: 1 });

  created['minify --fit long.sh'] = digest((await run('minify --fit long.sh')).stdout);
  for (const entry of readdirSync(join(cwd, 'out'), { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    if (!entry.isFile() || NEW_KEYS.includes(entry.name)) continue;
    const limit = file.includes('out/packed') ? 16_000 : undefined;
    created[relative(cwd, file)] = digest(withReleasedScript(readFileSync(file, 'utf8'), limit));
  }
  expectAsReleased('offline', offline);
});

test('the life of a cluster with one master', async () => {
  const cluster = await session({}, { nodePools: [{ name: 'minion', count: 1 }] });
  const { run, box } = cluster;
  await run(`up ${OLD} --json --dry-run`);
  await run(`up ${OLD} --json`, { exits: 1 });
  await run(`up ${OLD} --json --yes`);
  await run('status --json');
  await run('validate --json');
  await run('kubeconfig --json');
  await run('kubeconfig --json --print');
  await run('artifacts --json --check');
  await run(`plan ${NEW} --json`);
  await run(`plan -N ${NEW} --json`, { exits: 1 });
  await run(`upgrade ${NEW} --json --yes --waive no-such-check`, { exits: 1 });
  await run(`upgrade ${NEW} --json --yes`);
  await run(`upgrade ${NEW} --json --yes`);
  await run('rollback --json --yes');
  await run('upgrade --json -M -N', { exits: 1 });
  await run('upgrade --json --max-surge many', { exits: 1 });
  await run('upgrade --no-such-flag', { exits: 1 });
  await run('etcd members --json');
  await run('etcd snapshot --json');
  await run('etcd backups --json');
  await run('etcd restore no-such-backup --json --yes', { exits: 1 });
  await run('unlock --json');
  await run('remove no-such-vm --json --yes', { exits: 1 });
  await run(`remove ${box.members('kubernetes-minion-group')[0].name} --json --yes`);
  await run('down --json --dry-run');
  await run('down --json --yes');
  expectAsReleased('one-master', cluster);
});

test('a private cluster with three masters and many settings', async () => {
  const cluster = await session({}, MANY_SETTINGS);
  const { run, box, configure } = cluster;
  await run(`up ${OLD} --yes`);
  configure({ ...MANY_SETTINGS, masters: { ...MANY_SETTINGS.masters, machineType: 'n2-standard-8' } });
  await run(`upgrade -M ${NEW} --yes --allow-etcd-upgrade`);
  await run(`upgrade -P ${NEW} --yes`);
  await box.preempt('prod-master-002');
  await run('etcd members --json', { exits: 2 });
  await run('validate --json', { exits: 2 });
  expectAsReleased('three-masters', cluster);
});

test('a cluster that kube-up variables describe', async () => {
  const cluster = await session({});
  const env = {
    KUBE_GCE_INSTANCE_PREFIX: 'e2e',
    KUBE_GCE_ZONE: 'us-central1-c',
    KUBE_GCE_NETWORK: 'e2e',
    NUM_NODES: '1',
    MASTER_SIZE: 'e2-standard-4',
    MASTER_ROOT_DISK_SIZE: '25GB',
    NODE_SIZE: 'n2-standard-2',
    NODE_DISK_SIZE: '60GB',
    NODE_DISK_TYPE: 'pd-balanced',
    NODE_INSTANCE_PREFIX: 'workers',
    NODE_SCOPES: 'storage-ro,monitoring',
    NODE_LABELS: 'tier=general',
    PREEMPTIBLE_NODE: 'true',
    CLUSTER_IP_RANGE: '10.128.0.0/14',
    SERVICE_CLUSTER_IP_RANGE: '10.2.0.0/16',
    KUBE_DNS_DOMAIN: 'e2e.local',
    KUBE_NODE_EXTRA_METADATA: 'shutdown-script=before.sh',
  };
  await cluster.run(`up ${OLD} --yes`, { env });
  expectAsReleased('variables', cluster);
});

test('a cluster that kube-up made in 2016', async () => {
  const cluster = await session({ cluster: { madeBy: 'kube-up-2016', nodes: 1 } });
  await cluster.run('upgrade -M v1.5.0 --yes');
  await cluster.run('upgrade.sh -P v1.5.0');
  await cluster.run('upgrade.sh -P -o v1.4.7', { env: { KUBE_NODE_OS_DISTRIBUTION: 'gci' } });
  cluster.box.fault({ match: 'POST .*/instanceTemplates', status: 400, reason: 'invalid' });
  await cluster.run('upgrade.sh -P v1.5.1', { exits: 2 });
  expectAsReleased('kube-up-2016', cluster);
});

test('a cluster that kube-up made in 2026', async () => {
  const cluster = await session(
    { cluster: { ...KUBE_UP_2026, nodes: 1 } },
    {
      masters: { machineType: 'n2-standard-4', kubeEnv: { KUBELET_TEST_ARGS: '--v=4' } },
      nodePools: [
        { name: 'minion', diskSizeGb: 200, nodeLabels: { tier: 'web' }, kubeEnv: { MAX_PODS: '64' } },
      ],
    },
  );
  await cluster.run(`upgrade -M ${NEW} --yes`);
  await cluster.run(`upgrade -P ${NEW} --yes`);
  await cluster.run('etcd restore latest --json --yes --rollback');
  expectAsReleased('kube-up-2026', cluster);
});

// Nothing in these templates is left to chance, so the digests in their names are compared too.
test('groups that boot from their own scripts', async () => {
  const long = 'a-pool-with-a-name-so-long-that-it-must-be-cut';
  const pools = (settings) => ({
    vars: { team: 'data' },
    nodePools: ['batch', long].map((name) => ({ name, group: name, ...settings })),
  });
  const groups = [
    { name: 'batch', size: 2 },
    { name: long, size: 0, regional: true },
  ];
  const metadata = { 'startup-script': { file: 'join.sh.liquid' } };
  const cluster = await session(
    { cluster: { madeBy: 'kube-up-2026', masterVersion: NEW, nodes: 1, groups } },
    pools({ metadata }),
  );
  const { run, box, configure } = cluster;
  const both = `--pool batch --pool ${long} --yes`;
  await run(`upgrade -P ${NEW} ${both}`);
  configure(pools({ metadata, machineType: 'n2-standard-4', diskType: 'pd-ssd' }));
  await run(`upgrade -P ${NEW} ${both}`);
  box.publishImage('debian-cloud', 'debian-12', 'debian-12-bookworm-v20270101');
  configure(pools({}));
  await run(`upgrade -P ${both} --refresh-image --metadata-from-file shutdown-script=long.sh`);

  configure(pools({ metadata }));
  const roll = `upgrade -N ${NEW} --pool batch --yes --json`;
  box.before(/^PATCH \/api\/v1\/nodes/, interrupt);
  await run(roll, { exits: 130 });
  await run('status --json');
  await run('abort --yes --json');

  const labels = { app: 'job' };
  const spec = { nodeName: box.members('batch')[0].name, containers: [{ name: 'job', image: 'job' }] };
  box.cluster.apply([
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'job', labels }, spec },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'job' },
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    },
  ]);
  box.cluster.settle();
  await run(roll, { exits: 1 });
  await run(`${roll} --waive bare-pods --on-blocked defer --drain-timeout 1s --max-surge 0`, { exits: 2 });

  box.breakBoots('The disk is full.');
  box.resize('batch', 3);
  await run('validate --json', { exits: 1 });
  expectAsReleased('own-scripts', cluster);
});
