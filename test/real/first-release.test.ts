// The first release, built from this repository's history, leaves a cluster half upgraded. Today's build takes over.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { KUBE_UP_2026 } from '../compatibility/support/kube-up.ts';
import { budget, deployment } from '../sandbox/kubernetes/support/objects.ts';
import { KUBEROLL, run, scratch, start } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { GROUP, rollAnnotationsOn } from '../support/views.ts';
import { installed } from './support/programs.ts';

const RELEASED = installed('kuberoll-v0.1.0', 'kuberoll');
const OLD = 'v1.33.4';
const NEW = 'v1.34.3';
const NODES = 3;

const configMap = (name) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'default' },
});

async function project(scenario = {}) {
  const box = await startSandbox({ bootSeconds: 0.05, newAccountSeconds: 0, ...scenario });
  const where = { env: box.env, cwd: scratch() };
  /** Runs a command that must succeed, and gives its JSON result. */
  const build = (program) => async (line) => {
    const { status, stdout, stderr } = await run(
      process.execPath,
      [program, ...line.split(' '), '--json'],
      where,
    );
    if (status !== 0)
      throw new Error(`${program} ${line} exited ${status}:\n${stderr}${stdout.slice(-2000)}`);
    return JSON.parse(stdout.startsWith('{\n') ? stdout : stdout.trimEnd().split('\n').at(-1));
  };
  const configure = (config) => writeFileSync(join(where.cwd, 'cluster.yaml'), dump(config));
  return { box, where, configure, released: build(RELEASED), today: build(KUBEROLL) };
}

const versionOf = (box, { name }) => box.cluster.get('nodes', name)?.status.nodeInfo.kubeletVersion;
const memberIds = (box) => box.cluster.etcd.members.map(({ id }) => id);
const countAt = (box, vms, version) => vms.filter((vm) => versionOf(box, vm) === version).length;

const MOMENTS = {
  'among three masters, with one replaced and the next deleted': {
    masters: 3,
    isNow: (box, { method, path }) =>
      method === 'POST' && /\/instances\?/.test(path) && countAt(box, box.masters(), NEW) === 1,
    left: { masters: 2, newMasters: 1, nodes: NODES, newNodes: 0 },
    status: { stopped: expect.any(String) },
  },
  'among the nodes, with one replaced and a surge VM out': {
    masters: 1,
    isNow: (box, { path }) => path.endsWith('/eviction') && countAt(box, box.members(GROUP), NEW) === 2,
    left: { masters: 1, newMasters: 1, nodes: NODES + 1, newNodes: 2 },
    status: { unfinished: [GROUP] },
  },
};

async function killedUpgrade({ masters, isNow, left, status }) {
  const { box, where, configure, released, today } = await project();
  configure({ masters: { count: masters }, nodePools: [{ name: 'minion', count: NODES }] });
  await released(`up ${OLD} --yes`);
  box.cluster.apply([
    deployment('web', NODES),
    budget('web', { maxUnavailable: 1 }),
    configMap('before-backup'),
  ]);
  box.cluster.settle();
  const { backup } = await released('etcd snapshot');
  box.cluster.remove('configmaps', 'before-backup', 'default');
  box.cluster.apply([configMap('after-backup')]);
  const members = memberIds(box);
  box.boots.splice(0);

  const { child, done } = start(process.execPath, [RELEASED, 'upgrade', NEW, '--yes'], where);
  box.before(
    (call) => isNow(box, call),
    async () => {
      // The request that it died in is dropped.
      void box.cutOff('before', 1);
      child.kill('SIGKILL');
      await done;
    },
  );
  expect(await done).toMatchObject({ signal: 'SIGKILL' });
  await box.settled();
  box.restore();

  expect({
    masters: box.masters().length,
    newMasters: countAt(box, box.masters(), NEW),
    nodes: box.members(GROUP).length,
    newNodes: countAt(box, box.members(GROUP), NEW),
  }).toEqual(left);
  expect(await today('status')).toMatchObject(status);
  return { box, cwd: where.cwd, released, today, backup: backup.name, members };
}

/** By the sandbox's own account, every machine serves at this version, and nothing of the run is left. */
async function expectSettledAt(version, { box, today }, masters) {
  const vms = [...box.masters(), ...box.members(GROUP)];
  expect(vms.map((vm) => versionOf(box, vm))).toEqual(Array(masters + NODES).fill(version));
  expect(box.get('instanceGroupManagers', GROUP).targetSize).toBe(NODES);
  const nodes = vms.map(({ name }) => box.cluster.get('nodes', name));
  expect(nodes.flatMap(rollAnnotationsOn)).toEqual([]);
  expect(nodes.filter(({ spec }) => spec.unschedulable)).toEqual([]);
  expect(box.cluster.etcd.members.map(({ isRunning }) => isRunning)).toEqual(Array(masters).fill(true));
  const { unfinished, stopped, lockedBy } = await today('status');
  expect({ unfinished, stopped, lockedBy }).toEqual({ unfinished: [] });
}

function expectUnharmed({ box, members }) {
  expect(memberIds(box)).toEqual(members);
  expect(box.cluster.ledger.report()).toMatchObject({ killedPods: [], brokenBudgets: [], quorumLost: [] });
  expect(box.cluster.get('configmaps', 'after-backup', 'default')).toBeDefined();
}

describe.each(Object.entries(MOMENTS))('the release is killed %s', (_, moment) => {
  test("today's build finishes the upgrade, and replaces no VM twice", async () => {
    const cluster = await killedUpgrade(moment);

    expect(await cluster.today(`upgrade ${NEW} --yes`)).toMatchObject({ status: 'done' });

    await expectSettledAt(NEW, cluster, moment.masters);
    expectUnharmed(cluster);
    expect(Object.values(cluster.box.bootCounts())).toEqual(Array(moment.masters + NODES).fill(1));
  });

  test("a bare `upgrade` by today's build reaches the release's own target, with its boot scripts", async () => {
    const cluster = await killedUpgrade(moment);
    rmSync(join(cluster.cwd, 'cluster.yaml'));

    expect(await cluster.today('upgrade --yes')).toMatchObject({ status: 'done' });

    await expectSettledAt(NEW, cluster, moment.masters);
    // Nodes that the release had not come to have no recorded template, so they take today's scripts.
    const scope = moment.left.newNodes > 0 ? '' : ' -M';
    expect(await cluster.released(`upgrade${scope} ${NEW} --yes`)).toMatchObject({ changed: false });
  });

  test("today's build rolls it back", async () => {
    const cluster = await killedUpgrade(moment);

    expect(await cluster.today('rollback --yes')).toMatchObject({ status: 'done' });

    await expectSettledAt(OLD, cluster, moment.masters);
    expectUnharmed(cluster);
  });

  test("today's build restores the release's backup", async () => {
    const cluster = await killedUpgrade(moment);
    const { box, today, backup } = cluster;

    expect(await today(`etcd restore ${backup} --rollback --yes`)).toMatchObject({ backup });
    if (moment.left.newNodes > 0) await today('rollback -N --yes');

    await expectSettledAt(OLD, cluster, moment.masters);
    expect(box.cluster.get('configmaps', 'before-backup', 'default')).toBeDefined();
    expect(box.cluster.get('configmaps', 'after-backup', 'default')).toBeUndefined();
  });
});

// The golden files must mask ports and secrets. On one cluster, the two builds can be compared with no mask.
test.each([
  ['the release', undefined, OLD, NEW],
  ['kube-up in 2016', { madeBy: 'kube-up-2016' }, 'v1.4.6', 'v1.5.0'],
  ['kube-up in 2026', KUBE_UP_2026, OLD, NEW],
])(
  "on a cluster made by %s, today's build replaces nothing that the release would keep",
  async (_, kubeUp, from, to) => {
    const { configure, released, today } = await project(
      kubeUp && { cluster: { ...kubeUp, version: from, nodes: 1 } },
    );
    const config = (settings) => ({
      masters: settings,
      nodePools: [{ name: 'minion', count: 1, ...settings }],
    });
    configure(config({}));
    if (!kubeUp) await released(`up ${from} --yes`);
    await released(`upgrade ${to} --yes`);

    expect(await today(`upgrade ${to} --yes`)).toMatchObject({ status: 'done', changed: false });

    // A second template for one version has a digest of its content in its name.
    configure(config({ diskSizeGb: 123 }));
    const namesBy = async (build) => (await build(`plan ${to}`)).templates.map(({ name }) => name);
    const names = await namesBy(released);
    expect(names).toEqual(Array(2).fill(expect.stringMatching(/-[0-9a-f]{8}$/)));
    // A machine of `up` that is replaced anyway takes today's boot scripts.
    if (kubeUp) expect(await namesBy(today)).toEqual(names);
  },
);
