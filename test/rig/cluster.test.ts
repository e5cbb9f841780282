// One air-gapped cluster from kube-up.sh to kube-down.sh. Each test starts where the one before it ended.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConsole } from '../../src/boot/kubeadm/console.ts';
import { ROOT } from '../support/cli.ts';
import { askApp, startLoad } from './support/load.ts';
import { execute } from './support/programs.ts';
import { eventually, NEW, OLD, openRig } from './support/rig.ts';
import { GATEWAY } from './support/vpc.ts';

const MINUTE = 60_000;
const REGISTRY = `${GATEWAY}:5000`;

const NO_ELECTION = { name: 'leader-elect', value: 'false' };
const SETTINGS = {
  nodePools: [
    { name: 'minion', count: 2, nodeLabels: { tier: 'web' }, kubeadm: { kubelet: { maxPods: 42 } } },
  ],
  // The etcd at hand. With one etcd for both versions, the offline lists are all that the upgrade needs.
  pins: { etcd: '3.5.16-0' },
  images: { pause: `${REGISTRY}/base/sandbox:1` },
  steps: { after: 'echo "$KUBEROLL_ROLE $KUBEROLL_VERSION" >/etc/after' },
  addons: { hello: 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: hello, namespace: kube-public }\n' },
  kubeadm: {
    cluster: {
      apiServer: { extraArgs: [{ name: 'event-ttl', value: '2h' }] },
      // These shorten the waits for a dead VM's Node to be seen as down, and for its leases to lapse.
      controllerManager: { extraArgs: [{ name: 'node-monitor-grace-period', value: '30s' }, NO_ELECTION] },
      scheduler: { extraArgs: [NO_ELECTION] },
    },
  },
};

let rig, service;
const listed = {};

beforeAll(async () => {
  rig = await openRig(SETTINGS);
  for (const version of [OLD, NEW]) listed[version] = await rig.stock(version);
}, 60 * MINUTE);

afterAll(() => rig?.close(), 5 * MINUTE);

const script = (name) => rig.run(join(ROOT, 'cluster', name));
const node = (vm) => rig.get('node', vm.machine.name);
const inPod = (command) => rig.kubectl('exec', 'deployment/web', '--', 'sh', '-c', command);

function booted(machine) {
  return eventually(() => {
    const outcome = readConsole(rig.machines.serialOutput(machine));
    if (!['ready', 'failed'].includes(outcome.state))
      throw new Error(`Still booting:\n${rig.machines.serialOutput(machine)}`);
    return outcome;
  });
}

async function reboot(machine) {
  await rig.machines.powerOff(machine);
  await rig.machines.powerOn(machine);
  return booted(machine);
}

test.each(['image', 'download', 'checksum'])(
  'without one %s, up names it and writes nothing',
  async (kind) => {
    const missing = listed[OLD].findLast((artifact) => artifact.kind === kind);
    rig.mirror.withdraw(missing);
    const { status, stderr } = await rig.kuberoll('up', '--yes');
    await rig.stock(OLD);
    expect(stderr).toContain(missing.destination);
    expect(status).toBe(1);
    expect(rig.box.writes()).toEqual([]);
  },
);

test(
  'kube-up.sh makes a cluster',
  async () => {
    await rig.succeed(script('kube-up.sh'));
    await rig.succeed(script('validate-cluster.sh'));

    expect((await rig.get('nodes')).items).toHaveLength(3);
    for (const vm of rig.vms()) {
      const { name, project, zone } = vm.machine;
      expect(await node(vm)).toMatchObject({
        metadata: { labels: { 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': zone } },
        spec: { providerID: `gce://${project}/${zone}/${name}` },
        status: { nodeInfo: { kubeletVersion: OLD } },
      });
    }
  },
  10 * MINUTE,
);

test("the user's steps, settings and add-ons take effect", async () => {
  const [[master], [worker]] = [rig.vms('master'), rig.vms('minion')];
  for (const { machine } of [master, worker]) expect(await booted(machine)).toMatchObject({ state: 'ready' });
  expect(await worker.shell('cat /etc/after')).toBe(`node ${OLD}\n`);
  expect(await node(worker)).toMatchObject({
    metadata: { labels: { tier: 'web' } },
    status: { capacity: { pods: '42' } },
  });
  expect(await master.shell('cat /etc/kubernetes/manifests/kube-apiserver.yaml')).toContain('--event-ttl=2h');
  expect((await rig.get('configmap', 'hello', '-n', 'kube-public')).metadata.name).toBe('hello');
});

test('a new node has run a pod, and has its limits, its reserved resources and a graceful shutdown', async () => {
  const [worker] = rig.vms('minion');
  expect(rig.machines.serialOutput(worker.machine)).toContain('running a pod');
  expect(await worker.shell('ls /etc/kubernetes/manifests')).toBe('');
  expect(Number(await worker.shell('cat /proc/sys/fs/inotify/max_user_instances'))).toBeGreaterThanOrEqual(
    8192,
  );
  expect(await worker.shell('apt-config dump APT::Periodic::Unattended-Upgrade')).toContain('"0"');
  const { kubeletconfig } = JSON.parse(
    await rig.kubectl('get', '--raw', `/api/v1/nodes/${worker.machine.name}/proxy/configz`),
  );
  expect(kubeletconfig).toMatchObject({
    shutdownGracePeriod: '25s',
    kubeReserved: { memory: expect.stringMatching(/^\d+Mi$/) },
    systemReserved: { cpu: '30m' },
  });
});

test('an app answers through its Service across nodes, and DNS resolves', async () => {
  service = await rig.deployApp();
  const workers = rig.vms('minion').map((vm) => vm.machine.name);
  await eventually(async () => {
    const answers = await inPod(
      'for i in $(seq 20); do timeout 3 wget -qO- http://web.default.svc.cluster.local; done',
    );
    expect(new Set(answers.trim().split('\n'))).toEqual(new Set(workers));
  });
  expect(workers).toContain(await askApp(rig.vms('master')[0], service));
});

test("pods take the VM's alias range and MTU, though the guest agent wanted the range", async () => {
  for (const pod of (await rig.get('pods', '-l', 'app=web')).items) {
    const [vm] = rig.vms(pod.spec.nodeName);
    expect(vm.machine.aliasRanges).toEqual([pod.status.podIP.replace(/\d+$/, '0/24')]);
    expect(await vm.shell('ip route show table local')).not.toContain(vm.machine.aliasRanges[0]);
  }
  expect(await inPod('cat /sys/class/net/eth0/mtu')).toBe('1460\n');
});

test('pods reach a public address as their VM, but not once it is shielded like the metadata server', async () => {
  // A pod could never reach the rig's metadata server, on the VM's loopback. So the same rule gets a stand-in.
  const standIn = '192.0.2.1';
  await rig.vpc.namespace.shell(`ip address add ${standIn}/32 dev lo`);
  for (const port of [53, 80])
    await rig.vpc.namespace.listen(standIn, port, (socket) => socket.end(socket.remoteAddress));
  const [pod] = (await rig.get('pods', '-l', 'app=web')).items;
  const [vm] = rig.vms(pod.spec.nodeName);
  const ask = (port) =>
    rig.kubectl('exec', pod.metadata.name, '--', 'sh', '-c', `sleep 1 | nc -w 2 ${standIn} ${port} || true`);
  expect(await ask(80)).toBe(vm.machine.internalIp);

  const rule = await vm.shell('iptables -t mangle -S FORWARD | grep -F "d 127.0.0.1/32"');
  await vm.shell(`iptables -t mangle ${rule.replace('127.0.0.1', standIn)}`);
  expect(await ask(80)).toBe('');
  expect(await ask(53)).toBe(vm.machine.internalIp);
  expect(await vm.shell(`cat </dev/tcp/${standIn}/80`)).toBe(vm.machine.internalIp);
});

test('metadata holds no key, and a node can neither read the CAs nor do more than join', async () => {
  expect(JSON.stringify(rig.vms().map((vm) => vm.machine.metadata))).not.toMatch(/PRIVATE KEY|ecret\\/);

  const [{ machine }] = rig.vms('minion');
  const { storageUrl, bucket, prefix } = JSON.parse(machine.metadata['kuberoll-boot']);
  const headers = { authorization: `Bearer ${machine.serviceAccount.token}` };
  const read = async (name) =>
    (
      await fetch(`${storageUrl}/storage/v1/b/${bucket}/o/${encodeURIComponent(`${prefix}/${name}`)}`, {
        headers,
      })
    ).status;
  expect([await read('mirror/ca.crt'), await read('pki/ca.key')]).toEqual([200, 403]);

  const { server } = JSON.parse(await rig.kubectl('config', 'view', '-o', 'json')).clusters[0].cluster;
  const token = machine.metadata['kuberoll-join-token'];
  const asJoiner = [
    '--kubeconfig=/dev/null',
    `--server=${server}`,
    '--insecure-skip-tls-verify',
    `--token=${token}`,
  ];
  await expect(rig.kubectl(...asJoiner, 'get', 'secrets', '-A')).rejects.toThrow(
    /"system:bootstrap:\w+" cannot list/,
  );
  const secrets = (await rig.get('secrets', '-n', 'kube-system')).items;
  expect(
    secrets.find(({ metadata }) => metadata.name.endsWith(token.slice(0, 6))).data.expiration,
  ).toBeUndefined();
});

test('a node whose images a power cut left empty pulls them again', async () => {
  const [, vm] = rig.vms('minion');
  // The rig's power cut keeps the page cache, so this does to the files what a real one in mid-pull does.
  await vm.shell('cat /proc/sys/kernel/random/boot_id >/var/lib/kuberoll/pulling');
  await rig.machines.powerOff(vm.machine);
  const boot = rig.machines.diskDir(vm.machine.disks.find((disk) => disk.boot).id);
  const snapshots = join(boot, 'containerd/io.containerd.snapshotter.v1.overlayfs/snapshots');
  await execute('find', snapshots, '-type', 'f', '-exec', 'truncate', '--size=0', '{}', '+');

  await rig.machines.powerOn(vm.machine);
  expect(await booted(vm.machine)).toMatchObject({ state: 'ready' });
  await eventually(async () => expect(await askApp(rig.vms('master')[0], service)).toBe(vm.machine.name));
});

test('a node reboots and rejoins, with no download', async () => {
  const [vm] = rig.vms('minion');
  const before = await node(vm);
  const downloads = () =>
    rig.mirror.requests().filter(({ destination }) => destination.startsWith('https:')).length;
  const downloaded = downloads();
  expect(await reboot(vm.machine)).toEqual({ state: 'ready', version: OLD, how: 'rejoined' });
  await eventually(async () => {
    const { metadata, status } = await node(vm);
    expect(metadata.uid).toBe(before.metadata.uid);
    expect(status.nodeInfo.bootID).not.toBe(before.status.nodeInfo.bootID);
    expect(await askApp(rig.vms('master')[0], service)).toBe(vm.machine.name);
  });
  expect(downloads()).toBe(downloaded);
});

test('a node that its group replaces joins under the same name', async () => {
  const [vm] = rig.vms('minion');
  const before = await node(vm);
  await rig.box.deleteVm(vm.machine.name);
  await eventually(async () => {
    const [successor] = rig.vms(vm.machine.name);
    expect(readConsole(rig.machines.serialOutput(successor.machine))).toMatchObject({ how: 'joined' });
    expect((await node(vm)).status.nodeInfo.machineID).not.toBe(before.status.nodeInfo.machineID);
  });
  await rig.succeed(script('validate-cluster.sh'));
});

describe('the master', () => {
  let machine;
  beforeAll(() => void ({ machine } = rig.vms('master')[0]));

  async function withNewDisk(id) {
    await rig.machines.createDisk({ id });
    return { ...machine, disks: machine.disks.map((disk) => (disk.boot ? disk : { ...disk, id })) };
  }

  test('never formats a disk that holds data', async () => {
    const changed = await withNewDisk('damaged');
    const device = join(rig.machines.diskDir('damaged'), 'device');
    const bytes = readFileSync(device);
    bytes.write('no file system, but data', 1 << 20);
    writeFileSync(device, bytes);
    expect(await reboot(changed)).toMatchObject({ state: 'failed', code: 'bad-data-disk' });
    expect(readFileSync(device).equals(bytes)).toBe(true);
  });

  test('starts no second cluster on an empty disk', async () => {
    expect(await reboot(await withNewDisk('empty'))).toMatchObject({ state: 'failed', code: 'empty-disk' });
    expect(
      await rig.vms('master')[0].shell('ls /etc/kubernetes/manifests; ! systemctl -q is-active kubelet'),
    ).toBe('');
  });

  test('comes back on its own disk, with new certificates', async () => {
    const serial = () =>
      rig.vms('master')[0].shell('openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver.crt');
    const before = await serial();
    expect(await reboot(machine)).toEqual({ state: 'ready', version: OLD, how: 'rejoined' });
    expect(await serial()).not.toBe(before);
    await rig.kubectl('rollout', 'status', 'deployment/web', '--timeout=3m');
    await eventually(() => rig.succeed(script('validate-cluster.sh')));
  });
});

// Two more boots of the master, and two rollouts of kube-proxy.
const exhaustive = process.env.KUBEROLL_TEST_EXHAUSTIVE ? test : test.skip;

exhaustive(
  'parts that another revision left half applied are applied again (set KUBEROLL_TEST_EXHAUSTIVE=1)',
  async () => {
    const [{ machine }] = rig.vms('master');
    const applied = async () => (await rig.get('-n', 'kube-system', 'configmap', 'kuberoll')).data;
    const before = await applied();
    // With an add-on that is no manifest, this revision never gets to the end.
    await rig.machines.powerOff(machine);
    await rig.machines.powerOn({
      ...machine,
      metadata: { ...machine.metadata, 'kuberoll-addon-a': 'kind: Nonsense' },
    });
    await eventually(async () => expect((await applied()).revision).toBe('unfinished'));

    expect(await reboot(machine)).toMatchObject({ state: 'ready' });
    expect(rig.machines.serialOutput(machine)).toContain('applying the cluster-wide parts');
    expect(await applied()).toEqual(before);
    await eventually(() => rig.succeed(script('validate-cluster.sh')));
  },
);

test('without one artifact of the target, the upgrade names it and writes nothing', async () => {
  const missing = listed[NEW].find((artifact) => artifact.name === 'coredns');
  const writes = rig.box.writes().length;
  rig.mirror.withdraw(missing);
  const { status, stdout, stderr } = await rig.kuberoll('upgrade', NEW, '--yes');
  await rig.stock(NEW);
  expect(stdout + stderr).toContain(missing.destination);
  expect(status).toBe(1);
  expect(rig.box.writes()).toHaveLength(writes);
});

test(
  'an upgrade under load loses no write, fails no request, and keeps an edited Corefile',
  async () => {
    const dns = ['-n', 'kube-system', 'configmap', 'coredns'];
    const Corefile = `# edited\n${(await rig.get(...dns)).data.Corefile}`;
    await rig.kubectl('patch', ...dns, '-p', JSON.stringify({ data: { Corefile } }));

    const load = startLoad(rig, service);
    const upgrade = await rig.kuberoll('upgrade', NEW, '--yes');
    const seen = await load.stop();
    await rig.succeed(Promise.resolve(upgrade));
    process.stderr.write(
      `One master: ${seen.requests} requests, ${seen.writes} writes, API down ${seen.apiDownMs} ms\n`,
    );

    expect(seen).toMatchObject({ failedRequests: [], lostWrites: [] });
    expect(Math.min(seen.requests, seen.writes)).toBeGreaterThan(50);
    expect((await rig.get('nodes')).items.map((one) => one.status.nodeInfo.kubeletVersion)).toEqual([
      NEW,
      NEW,
      NEW,
    ]);
    expect((await rig.get(...dns)).data).toEqual({ Corefile });
    const running = await rig.kubectl(
      'get',
      '-n',
      'kube-system',
      'daemonsets,deployments',
      '-o',
      'jsonpath={..image}',
    );
    expect(running).toBe(`${REGISTRY}/kube-proxy:${NEW} ${REGISTRY}/coredns/coredns:v1.12.1`);
  },
  15 * MINUTE,
);

test(
  'a bad upgrade under load is stopped and rolled back, and fails no request',
  async () => {
    // A hardening step that keeps the kubelet's probes from the app. The node itself is Ready.
    const after = 'iptables -I OUTPUT -o veth+ -p tcp --dport 8080 -j REJECT';
    const config = JSON.parse(readFileSync(join(rig.cwd, 'cluster.yaml'), 'utf8'));
    const nodePools = config.nodePools.map((pool) => ({ ...pool, steps: { after } }));
    writeFileSync(join(rig.cwd, 'bad.yaml'), JSON.stringify({ ...config, version: undefined, nodePools }));
    await rig.kubectl('delete', 'poddisruptionbudget', 'web');
    const machines = () => rig.vms('minion').map(({ machine }) => machine.id);
    const former = machines();

    const load = startLoad(rig, service);
    const flags = ['--config', 'bad.yaml', '--health-timeout', '45s', '--on-failure', 'rollback', '--yes'];
    const { status, stderr } = await rig.kuberoll('upgrade', '-N', ...flags);
    const seen = await load.stop();

    expect(stderr).toMatch(/Deployment default\/web.*Readiness probe failed.*was rolled back/s);
    expect(status).toBe(1);
    expect(seen).toMatchObject({ failedRequests: [], lostWrites: [] });
    expect(seen.requests).toBeGreaterThan(50);
    expect(machines()).toEqual(former);
    expect((await rig.get('deployment', 'web')).status.readyReplicas).toBe(2);
  },
  10 * MINUTE,
);

test(
  'a restore to before that upgrade brings back the nodes that have joined since, and no dead one',
  async () => {
    const { nodes } = JSON.parse(
      (await rig.succeed(rig.kuberoll('etcd', 'restore', 'latest', '--yes', '--json')))
        .trim()
        .split('\n')
        .at(-1),
    );

    // The surge VM has taken the place of one node.
    expect([nodes.restarted.length, nodes.deleted.length, nodes.notReady]).toEqual([1, 1, []]);
    await rig.succeed(rig.kuberoll('validate'));
    expect((await rig.get('nodes')).items.map(({ metadata }) => metadata.name)).toEqual(
      rig.vms().map(({ machine }) => machine.name),
    );
    await eventually(() => askApp(rig.vms('master')[0], service));
  },
  15 * MINUTE,
);

test("the mirrors' logs hold nothing unlisted, and all that is listed", async () => {
  const printed = new Set();
  for (const version of [OLD, NEW]) {
    const lines = await rig.succeed(rig.kuberoll('artifacts', version));
    for (const line of lines.trim().split('\n')) printed.add(line);
  }
  const requests = rig.mirror.requests().filter(({ destination }) => !destination.includes('/app:'));
  // That the command line has checked for a thing is no use of it, but for the checksum files, which it reads.
  const used = requests.filter(({ fromVm, destination }) => fromVm || /\.sha256(sum)?$/.test(destination));
  expect(new Set(requests.map(({ destination }) => destination))).toEqual(printed);
  expect(new Set(used.map(({ destination }) => destination))).toEqual(printed);
});

test('a download that has changed since it was pinned fails the boot, and is not installed', async () => {
  const runc = listed[NEW].find((artifact) => artifact.kind === 'download' && artifact.name === 'runc');
  rig.mirror.corrupt(runc);
  const [{ machine }] = rig.vms('minion');
  await rig.box.deleteVm(machine.name);
  const successor = await eventually(() => rig.vms(machine.name)[0].machine);
  expect(await booted(successor)).toMatchObject({
    code: 'checksum',
    message: expect.stringContaining(runc.destination),
  });
  expect(await rig.vms(machine.name)[0].shell('ls /usr/local/bin')).not.toMatch(/^runc$/m);
});

test('that node tries again by itself, and gets further once the mirror is fixed', async () => {
  await rig.stock(NEW);
  const [vm] = rig.vms('minion');
  // What its timer would start in five minutes.
  await eventually(() =>
    vm.shell("systemctl start $(systemctl list-timers | grep -o 'kuberoll-retry-[0-9]*.service')"),
  );
  await eventually(() =>
    expect(rig.machines.serialOutput(vm.machine)).toMatch(/failed: checksum.*joining the cluster/s),
  );
});

test('kube-down.sh leaves nothing', async () => {
  await rig.succeed(script('kube-down.sh'));
  expect(rig.vms()).toEqual([]);
  for (const kind of [
    'instances',
    'disks',
    'instanceTemplates',
    'instanceGroupManagers',
    'addresses',
    'firewalls',
  ]) {
    expect(rig.box.list(kind).filter(({ name }) => name.startsWith('kubernetes'))).toEqual([]);
  }
  expect(await rig.kubectl('config', 'get-contexts', '-o', 'name')).toBe('');
});
