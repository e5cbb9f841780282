// One node on a real kernel, through five boots. Each test starts where the one before it ended.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { readConsole } from '../../../src/boot/kubeadm/console.ts';
import { APP_IMAGE } from '../support/app.ts';
import { eventually, NEW } from '../support/rig.ts';
import { GATEWAY } from '../support/vpc.ts';
import { METADATA_ADDRESS } from './boot-disk.ts';
import { openKernelRig, startCluster } from './cluster.ts';

const MINUTE = 60_000;
const MEBIBYTE = 1 << 20;
const LISTENER_PORT = 8080;

jest.setTimeout(20 * MINUTE);

const POOL = {
  name: 'qemu',
  count: 1,
  // Breaks the pod network just before the script tries a pod, until a test fixes it.
  steps: { after: 'test -e /etc/fixed || chmod -x /opt/cni/bin/ptp' },
};

const podOn = (nodeName) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'app' },
  spec: {
    nodeName,
    // It stays, however long its node takes to reboot.
    tolerations: [{ operator: 'Exists' }],
    terminationGracePeriodSeconds: 120,
    containers: [
      {
        name: 'app',
        image: APP_IMAGE,
        command: ['idle'],
        resources: { limits: { memory: '64Mi' } },
        lifecycle: { preStop: { httpGet: { host: GATEWAY, port: LISTENER_PORT, path: '/pre-stop' } } },
      },
    ],
  },
});

let rig, artifacts, up, machine;
const heard = [];

beforeAll(async () => {
  rig = await openKernelRig();
  const listener = createServer(({ url }, response) => response.end(String(heard.push(url))));
  await rig.vpc.namespace.listen(GATEWAY, LISTENER_PORT, (socket) => listener.emit('connection', socket));
  ({ artifacts, up } = await startCluster(rig, POOL));
  machine = await eventually(() => {
    if (!vm()) throw new Error(`up has made no node:\n${up.output.stderr}`);
    return vm().machine;
  });
}, 60 * MINUTE);

afterAll(() => {
  up?.child.kill();
  return rig?.close();
}, 5 * MINUTE);

let hasFailed = false;

/** After a failure the rest fail at once, since each would wait for minutes. */
const inTurn = (body) => async () => {
  if (hasFailed) throw new Error('An earlier test failed.');
  hasFailed = true;
  await body();
  hasFailed = false;
};

const vm = () => rig.vms(POOL.name)[0];
const serial = () => rig.machines.serialOutput(machine);
const node = () => rig.get('node', machine.name);
const inPod = (command) => rig.kubectl('exec', 'app', '--', 'sh', '-c', command);
const image = (name) => artifacts.find((artifact) => artifact.kind === 'image' && artifact.name === name);
const patiently = (check, intervalMs) => eventually(check, 8 * MINUTE, intervalMs);

/** Waits for these words, or for the boot to end without them. */
async function consoleSays(words) {
  const isOver = () => !vm().powered || ['ready', 'failed'].includes(readConsole(serial()).state);
  await patiently(() => isOver() || expect(serial()).toContain(words), 50);
  expect(serial()).toContain(words);
}

async function reset() {
  await rig.machines.powerOff(machine);
  await rig.machines.powerOn(machine);
}

/** The names of the pods that run on the node. A status left from an earlier boot does not count. */
async function runningPods() {
  const bootedAt = Number(await vm().shell("awk '/^btime/ { print $2 }' /proc/stat")) * 1000;
  const { items } = await rig.get('pods', '-A', '--field-selector', `spec.nodeName=${machine.name}`);
  return items
    .filter(({ status }) => Date.parse(status.containerStatuses?.[0].state.running?.startedAt) > bootedAt)
    .map(({ metadata }) => metadata.labels?.['k8s-app'] ?? metadata.name);
}

const awaitPods = (...names) => patiently(async () => expect(await runningPods()).toEqual(names), 2000);

test(
  'after a power cut between two pulls, the images are discarded and pulled again',
  inTurn(async () => {
    // With one image missing, the script cannot get past its pulls before the power is cut.
    rig.mirror.withdraw(image('pause'));
    await consoleSays('pulling images');
    const unpacked = () => vm().shell('ctr --namespace k8s.io images check --quiet');
    await patiently(async () => expect(await unpacked()).toContain(image('kube-proxy').destination), 2000);
    await reset();

    rig.mirror.registry.publish('pause', image('pause').destination);
    await consoleSays('pulling images');
    expect(serial()).toContain('discarding images');
  }),
);

test(
  'after a power cut just after the pulls, the node joins with the images that it has',
  inTurn(async () => {
    await consoleSays('setting up the pod network');
    await reset();
    const requests = rig.mirror.requests().length;

    await consoleSays('running a pod');
    await awaitPods('kube-proxy');
    expect(rig.mirror.requests().slice(requests)).toEqual([]);
  }),
);

test(
  'it says that it is ready only once a pod can run',
  inTurn(async () => {
    await consoleSays('waiting for a pod to start on this node');
    await rig.kubectl('wait', '--for=condition=Ready', `node/${machine.name}`, '--timeout=8m');
    expect(readConsole(serial())).toEqual({ state: 'booting' });

    await vm().shell('touch /etc/fixed; chmod +x /opt/cni/bin/ptp; sync /etc/fixed /opt/cni/bin/ptp');
    await consoleSays(`ready: ${NEW} joined`);
    await rig.succeed(up.done);
  }),
);

test(
  'it runs containerd 2 on cgroup v2, with the systemd driver',
  inTurn(async () => {
    expect((await node()).status.nodeInfo).toMatchObject({
      containerRuntimeVersion: expect.stringMatching(/^containerd:\/\/2\./),
      kernelVersion: expect.stringMatching(/-cloud-amd64$/),
    });
    expect(await vm().shell('cat /proc/$(pidof kube-proxy)/cgroup')).toMatch(
      /^0::\/kubepods\.slice\/.*\/cri-containerd-\w+\.scope\n$/,
    );
  }),
);

test(
  'it has no route to the link-local range, and its VPC none to the outside',
  inTurn(async () => {
    expect(await vm().shell('ip route show 169.254.0.0/16')).toMatch(/^unreachable /);
    expect(await rig.vpc.namespace.shell('ip route show default')).toBe('');
  }),
);

test(
  'the kernel has the limits for 110 pods, and keeps pods out of the reserved memory',
  inTurn(async () => {
    expect(await vm().shell('cat /proc/sys/fs/inotify/max_user_{instances,watches}')).toBe('8192\n524288\n');
    const capacity = parseInt((await node()).status.capacity.memory) * 1024;
    const forPods = Number(await vm().shell('cat /sys/fs/cgroup/kubepods.slice/memory.max'));
    // Of 3 GiB: a sixth for the kubelet, and 100 MiB and 1% for the system.
    expect((capacity - forPods) / MEBIBYTE).toBeGreaterThan(600);
    expect((capacity - forPods) / MEBIBYTE).toBeLessThan(650);
  }),
);

test(
  'the kubelet can delay a shutdown',
  inTurn(async () => {
    expect(await vm().shell('systemd-inhibit --list --no-legend')).toMatch(/^kubelet .* shutdown .* delay$/m);
    // From the next boot on, so that a busy host cannot run the default 25 seconds out.
    await vm().shell(`
    cd /var/lib/kubelet
    grep -x 'shutdownGracePeriod: 25s' config.yaml
    sed -i 's/^shutdownGracePeriod:.*/shutdownGracePeriod: 2m/' config.yaml
    sync config.yaml .`);
  }),
);

test(
  'a pod runs with its memory limit',
  inTurn(async () => {
    rig.mirror.registry.publish('scripts', APP_IMAGE);
    writeFileSync(join(rig.cwd, 'pod.json'), JSON.stringify(podOn(machine.name)));
    await rig.kubectl('apply', '-f', 'pod.json');
    await awaitPods('app', 'kube-proxy');
    expect(await inPod('cat /sys/fs/cgroup/memory.max')).toBe(`${64 * MEBIBYTE}\n`);
  }),
);

test(
  'after a reset, the node rejoins with no download, and its pods run again',
  inTurn(async () => {
    const before = await node();
    const requests = rig.mirror.requests().length;
    await reset();
    await consoleSays(`ready: ${NEW} rejoined`);
    await awaitPods('app', 'kube-proxy');

    const { metadata, status } = await node();
    expect(metadata.uid).toBe(before.metadata.uid);
    expect(status.nodeInfo.bootID).not.toBe(before.status.nodeInfo.bootID);
    expect(rig.mirror.requests().slice(requests)).toEqual([]);
  }),
);

test(
  "the pod reaches cluster DNS and the VPC, but not the rig's metadata server",
  inTurn(async () => {
    await patiently(() => inPod('nslookup kubernetes.default.svc.cluster.local'));
    await inPod(`wget -qO- http://${GATEWAY}:${LISTENER_PORT}/from-pod`);
    expect(heard).toEqual(['/from-pod']);

    const url = `http://${METADATA_ADDRESS}/computeMetadata/v1/instance/name`;
    expect(await vm().shell(`curl -fsS -H 'Metadata-Flavor: Google' ${url}`)).toBe(machine.name);
    await patiently(async () => {
      expect(await inPod(`timeout 3 wget -qO- --header 'Metadata-Flavor: Google' ${url} || true`)).toBe('');
      expect(await vm().shell('iptables -t mangle -L FORWARD -vnx')).toMatch(/^ *[1-9]\d* +\d+ DROP/m);
    });
  }),
);

test(
  'the kernel kills the pod when it passes its limit',
  inTurn(async () => {
    await expect(inPod('dd if=/dev/zero of=/dev/null bs=100M count=1')).rejects.toThrow(/^Status/);
    await patiently(async () => {
      const [{ lastState, state }] = (await rig.get('pod', 'app')).status.containerStatuses;
      expect([lastState.terminated?.exitCode, Object.keys(state)]).toEqual([137, ['running']]);
    });
    expect(serial()).toMatch(/Memory cgroup out of memory: Killed process \d+ \(dd\)/);
  }),
);

test(
  "at a shutdown, the pod's preStop hook runs before the power goes off",
  inTurn(async () => {
    expect(heard).not.toContain('/pre-stop');
    vm().pressPowerButton();
    await patiently(() => expect(vm().powered).toBe(false));
    expect(heard).toContain('/pre-stop');
    expect(serial()).toContain('reboot: Power down');
  }),
);

test(
  'after that shutdown, the node rejoins and the cluster is valid',
  inTurn(async () => {
    await reset();
    await consoleSays(`ready: ${NEW} rejoined`);
    await awaitPods('kube-proxy');
    await patiently(async () => expect(await rig.kuberoll('validate')).toMatchObject({ status: 0 }));
  }),
);
