import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startLoad } from './support/load.ts';
import { eventually, NEW, OLD, openRig, type Rig } from './support/rig.ts';

// One cluster that grows to three masters, and is taken through an upgrade, a restore, and the loss and return of a master.

const MINUTES = 60_000;
const BINDING = 'kubeadm:apiserver-kubelet-client';
const LEAVER = 'kubernetes-master-002';

let rig: Rig;
let service: string;

const kuberoll = (...args: string[]) => rig.succeed(rig.kuberoll(...args));
const report = async (...args: string[]) => JSON.parse(await kuberoll(...args, '--json'));
const memberIds = async () =>
  Object.fromEntries((await report('etcd', 'members')).members.map(({ name, id }) => [name, id]));
const configMaps = async () => (await rig.get('configmaps')).items.map(({ metadata }) => metadata.name);
const inSystem = (...args: string[]) => rig.get('--namespace', 'kube-system', ...args);

beforeAll(async () => {
  rig = await openRig({ nodePools: [{ name: 'first', count: 2 }] });
  await rig.stock(OLD);
  await rig.stock(NEW, { etcdVersion: '3.5.21-0' });
  await kuberoll('up', '--yes');
  service = await rig.deployApp();
}, 60 * MINUTES);

afterAll(() => rig?.close(), 5 * MINUTES);

/** Runs a command under load, and resolves to its output once no write was lost and no request failed. */
async function underLoad(what: string, ...args: string[]) {
  const load = startLoad(rig, service);
  const outcome = await rig.kuberoll(...args);
  const { requests, failedRequests, writes, lostWrites, apiDownMs } = await load.stop();
  await rig.succeed(Promise.resolve(outcome));
  process.stderr.write(
    `${what}: ${writes} writes, ${requests} requests, longest API outage ${apiDownMs} ms\n`,
  );

  // Its dated lines place a failed request among the steps.
  if (failedRequests.length > 0) process.stderr.write(outcome.stderr);
  expect({ failedRequests, lostWrites }).toEqual({ failedRequests: [], lostWrites: [] });
  expect(Math.min(requests, writes)).toBeGreaterThan(50);
  return outcome.stdout;
}

test(
  'under load, one master becomes three and a pool is replaced by another, with the same kubeconfig',
  async () => {
    const kubeconfig = readFileSync(rig.env.KUBECONFIG, 'utf8');
    const edits = {
      masters: { count: 3 },
      nodePools: [{ name: 'minion', count: 2 }],
      etcd: { schedule: '1m', keep: 2 },
    };
    writeFileSync(join(rig.cwd, 'cluster.yaml'), JSON.stringify({ ...rig.config, ...edits }));

    await underLoad('One master to three', 'apply', '--prune', '--yes');

    expect(Object.keys(await memberIds())).toHaveLength(3);
    expect(['master', 'first', 'minion'].map((part) => rig.vms(part).length)).toEqual([3, 0, 2]);
    expect((await rig.get('nodes')).items).toHaveLength(5);
    expect(readFileSync(rig.env.KUBECONFIG, 'utf8')).toBe(kubeconfig);
    await kuberoll('apply', '--dry-run', '--detailed-exitcode');
  },
  40 * MINUTES,
);

test(
  'three masters and then the nodes are upgraded under load, with no write lost and no request failed',
  async () => {
    const members = await memberIds();
    const Corefile = `# edited\n${(await inSystem('configmap', 'coredns')).data.Corefile}`;
    await rig.kubectl(
      '--namespace',
      'kube-system',
      'patch',
      'configmap',
      'coredns',
      '--patch',
      JSON.stringify({ data: { Corefile } }),
    );

    // As on a cluster that an earlier kuberoll made. The rig's newer kubeadm needs it, and does not make it.
    await rig.kubectl('delete', 'clusterrolebinding', BINDING);

    expect(await underLoad('Three masters', 'upgrade', NEW, '--yes')).toContain(
      '3 masters and 2 nodes replaced',
    );

    const nodes = (await rig.get('nodes')).items;
    expect(nodes.map(({ status, spec }) => [status.nodeInfo.kubeletVersion, spec.unschedulable])).toEqual(
      Array(5).fill([NEW, undefined]),
    );
    expect(await memberIds()).toEqual(members);
    expect(
      await rig
        .vms('master')[0]
        .shell('openssl x509 -noout -subject -in /etc/kubernetes/pki/apiserver-kubelet-client.crt'),
    ).toBe('subject=CN = kube-apiserver-kubelet-client\n');
    expect(await rig.kubectl('exec', 'deployment/web', '--', 'sh', '-c', 'echo reached')).toBe('reached\n');
    const [, second] = rig.box
      .masters()
      .map((vm) => Date.parse(vm.creationTimestamp))
      .toSorted((a, b) => a - b);
    const { metadata } = await rig.get('clusterrolebinding', BINDING);
    expect(Date.parse(metadata.creationTimestamp)).toBeLessThan(second);
    expect((await inSystem('configmap', 'coredns')).data.Corefile).toBe(Corefile);
    expect((await inSystem('daemonset', 'kube-proxy')).spec.template.spec.containers[0].image).toContain(NEW);
    expect((await inSystem('configmap', 'kubeadm-config')).data.ClusterConfiguration).toContain(NEW);
  },
  40 * MINUTES,
);

test(
  'a snapshot that the masters took by themselves brings back a deleted object, with every API server down',
  async () => {
    await rig.kubectl('create', 'configmap', 'precious');
    const madeAt = Date.now();
    const backup = await eventually(
      async () => {
        const scheduled = (await report('etcd', 'backups')).backups.filter(
          ({ reason }) => reason === 'schedule',
        );
        const newest = scheduled.find(({ takenAt }) => Date.parse(takenAt) > madeAt);
        expect([newest?.kubernetesVersion, scheduled.length]).toEqual([NEW, 2]);
        return newest;
      },
      3 * MINUTES,
      5000,
    );
    await rig.kubectl('delete', 'configmap', 'precious');
    await rig.kubectl('create', 'configmap', 'afterwards');
    await Promise.all(rig.vms('master').map(({ machine }) => rig.box.preempt(machine.name)));

    await kuberoll('etcd', 'restore', backup.name, '--yes');

    const names = await eventually(configMaps);
    expect(names).toContain('precious');
    expect(names).not.toContain('afterwards');
    const { backups } = await report('etcd', 'backups');
    expect(Object.keys(backups.find(({ reason }) => reason === 'restore').disks)).toHaveLength(3);
  },
  30 * MINUTES,
);

test(
  'a master is removed, and `up` adds it back as a new member',
  async () => {
    const { [LEAVER]: formerId, ...others } = await eventually(memberIds);

    await kuberoll('remove', LEAVER, '--yes');
    expect(await memberIds()).toEqual(others);
    expect(rig.vms('master')).toHaveLength(2);
    expect((await rig.get('nodes')).items.map(({ metadata }) => metadata.name)).not.toContain(LEAVER);

    await kuberoll('up', NEW, '--yes');
    const { [LEAVER]: id, ...same } = await eventually(memberIds);
    expect(same).toEqual(others);
    expect([undefined, formerId]).not.toContain(id);
    expect((await rig.get('node', LEAVER)).status.nodeInfo.kubeletVersion).toBe(NEW);
  },
  30 * MINUTES,
);
