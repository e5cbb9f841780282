import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import { up } from '../../../src/apply/create/up.ts';
import { remove } from '../../../src/apply/masters/remove.ts';
import { restoreEtcd } from '../../../src/apply/masters/restore.ts';
import { snapshotEtcd } from '../../../src/apply/masters/snapshot.ts';
import { abort, rollback } from '../../../src/apply/undo.ts';
import { unlock } from '../../../src/apply/unlock.ts';
import { upgrade } from '../../../src/apply/upgrade.ts';
import { etcdBackups, etcdMembers } from '../../../src/plan/masters/etcd-reports.ts';
import { plan } from '../../../src/plan/plan.ts';
import { status } from '../../../src/plan/status.ts';
import { scratch } from '../../support/cli.ts';
import { marksOn, NEW, OLD } from '../../support/rolls.ts';
import { eagerClock, testRuntime } from '../../support/runtime.ts';
import { startSandbox } from '../../support/sandbox.ts';

export const MASTER = 'kubernetes-master';
export const DELETION = /^DELETE \S+\/instances\//;
export const CREATION = /^POST \S+\/instances\?/;

/** A cluster that the original scripts made. */
export const kubeUpCluster = (cluster = {}, scenario = {}) =>
  open({ cluster: { madeBy: 'kube-up-2026', version: OLD, nodes: 1, ...cluster }, ...scenario });

/** A cluster that `up` made, in this process. */
export async function ownCluster(count = 1, config = {}, scenario = {}) {
  const box = await open(scenario);
  box.configure({ masters: { count }, nodePools: [{ name: 'minion', count: 1 }], ...config });
  await box.up({ version: OLD });
  box.forget();
  return box;
}

export async function open(scenario) {
  const box = await startSandbox({ bootSeconds: 0.01, ...scenario });
  const cwd = scratch();
  const file = join(cwd, 'cluster.yaml');
  const events = [];
  const bound =
    (action, defaults = {}) =>
    (options = {}, { env, ...overrides } = {}) =>
      action(
        { ...defaults, ...options },
        testRuntime({
          env: { ...box.env, ...env },
          cwd,
          emit: (event) => void events.push(event),
          ...overrides,
        }),
      );
  const masters = () =>
    box
      .list('instances')
      .filter(({ name }) => name.includes('-master'))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  const nodeOf = (name) => box.cluster.get('nodes', name);
  let config = {};
  return Object.assign(box, {
    cwd,
    events,
    masters,
    nodeOf,
    /** Adds to cluster.yaml. */
    configure: (more) => writeFileSync(file, dump((config = { ...config, ...more }))),
    /** Starts the counts of requests and boots anew. */
    forget: () => [box.requests, box.boots, events].forEach((list) => list.splice(0)),
    /** What each master's kubelet reports. */
    versions: () => masters().map(({ name }) => nodeOf(name)?.status.nodeInfo.kubeletVersion),
    memberIds: () => box.cluster.etcd.members.map(({ id }) => id),
    member: (name) => box.cluster.etcd.members.find((member) => member.name.replace(/^etcd-/, '') === name),
    kubeEnv: (name = MASTER) => load(box.metadata(box.get('instances', name))['kube-env']),
    kubeconfig: () => load(readFileSync(box.env.KUBECONFIG, 'utf8')),
    changes: () => ['compute', 'kubernetes', 'etcd', 'storage'].flatMap((api) => box.writes(api)),
    plan: bound(plan, { only: 'masters', version: NEW }),
    upgrade: bound(upgrade, { only: 'masters', version: NEW }),
    etcdMembers: bound(etcdMembers),
    backups: bound(etcdBackups),
    snapshot: bound(snapshotEtcd),
    restoreEtcd: bound(restoreEtcd),
    ...Object.fromEntries(
      Object.entries({ up, remove, rollback, abort, unlock, status }).map(([name, action]) => [
        name,
        bound(action),
      ]),
    ),
  });
}

/** Time on which a pause counts in full and takes none, so that a deadline passes after a known number of looks. */
export function hastyClock() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    async sleep(ms, signal) {
      // The lock's timers run beside the work, and must not move its time.
      if (ms >= 15_000) return eagerClock.sleep(ms * 25, signal);
      await eagerClock.sleep(ms, signal);
      skipped += ms * 4;
    },
  };
}

export const bootsAt = (version) => (machine) => JSON.stringify(machine.metadata).includes(version);
export const codesOf = ({ findings }, severity = 'error') =>
  findings.filter((finding) => finding.severity === severity).map(({ code }) => code);

/** What must be the same after a master has been replaced. */
export function identities(box) {
  return box.masters().map(({ name, networkInterfaces: [nic], disks }) => ({
    name,
    addresses: [nic.networkIP, nic.accessConfigs?.[0].natIP, nic.aliasIpRanges?.[0].ipCidrRange],
    disk: box.get(
      'disks',
      disks
        .find(({ deviceName }) => deviceName === 'master-pd')
        .source.split('/')
        .pop(),
    ).id,
    member: box.member(name).id,
    balanced: [...box.world.compute.memberships.values()].some((group) =>
      group.has(box.get('instances', name).selfLink),
    ),
  }));
}

/** By the sandbox's own account: every master serves, etcd never lost its quorum, and nothing of ours is left. */
export function expectWell(box, version) {
  expect(box.versions()).toEqual(box.masters().map(() => version));
  expect(box.cluster.etcd.members.filter(({ isRunning }) => !isRunning)).toEqual([]);
  expect(box.cluster.ledger.report()).toMatchObject({ quorumLost: [], brokenBudgets: [] });
  expect(box.cluster.list('nodes').flatMap(marksOn)).toEqual([]);
}
