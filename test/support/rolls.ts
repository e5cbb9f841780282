import { abort, rollback } from '../../src/apply/undo.ts';
import { unlock } from '../../src/apply/unlock.ts';
import { upgrade } from '../../src/apply/upgrade.ts';
import { plan } from '../../src/plan/plan.ts';
import { budget, deployment, isReady } from '../sandbox/kubernetes/support/objects.ts';
import { scratch } from './cli.ts';
import { eagerClock, testRuntime } from './runtime.ts';
import { startSandbox } from './sandbox.ts';

export const GROUP = 'kubernetes-minion-group';
export const OLD = 'v1.33.4';
export const NEW = 'v1.34.3';
export const IN_PLACE = { maxSurge: 0, maxUnavailable: 1 };
export const SURGE = { maxSurge: 1, maxUnavailable: 0 };

/** An application that one lost pod too many would hurt. */
export const web = (replicas = 3) => [deployment('web', replicas), budget('web', { maxUnavailable: 1 })];

/** A cluster whose master is a minor version ahead, and the library's actions aimed at its nodes. */
export async function nodeCluster(cluster = {}, scenario = {}, files = {}) {
  const box = await startSandbox({
    cluster: { madeBy: 'kube-up-2026', version: OLD, masterVersion: NEW, ...cluster },
    bootSeconds: 0.03,
    ...scenario,
  });
  const cwd = scratch(files);
  const events = [];
  const runtime = ({ env, ...overrides } = {}) =>
    testRuntime({ env: { ...box.env, ...env }, cwd, emit: (event) => void events.push(event), ...overrides });
  const forNodes = (options) => ({ only: 'nodes', version: NEW, ...options });
  const nodes = () => box.cluster.list('nodes').filter(({ metadata }) => !metadata.name.includes('master'));
  let peakVms = 0;
  const countVms = () =>
    [...box.world.compute.groups.values()].reduce((total, { members }) => total + members.size, 0);
  box.after(/^POST/, () => void (peakVms = Math.max(peakVms, countVms())), Infinity);
  return Object.assign(box, {
    /** Of all groups together, since each group's own peak may come at another time. */
    peakVms: () => peakVms,
    cwd,
    events,
    nodes,
    /** The VMs of a group, in the order in which they are replaced. */
    names: (group = GROUP) =>
      box
        .members(group)
        .map(({ name }) => name)
        .sort(),
    versions: () =>
      nodes()
        .map(({ status }) => status.nodeInfo.kubeletVersion)
        .sort(),
    ledger: () => box.cluster.ledger.report(),
    plan: (options = {}, overrides = {}) => plan(forNodes(options), runtime(overrides)),
    upgrade: (options = {}, overrides = {}) => upgrade(forNodes(options), runtime(overrides)),
    rollback: (options = {}, overrides = {}) => rollback(options, runtime(overrides)),
    abort: (options = {}, overrides = {}) => abort(options, runtime(overrides)),
    unlock: (options = {}) => unlock(options, runtime()),
    /** Writes to Compute and Kubernetes: what could change the cluster. */
    changes: () =>
      [...box.writes('compute'), ...box.writes('kubernetes')].map(({ method, path }) => `${method} ${path}`),
  });
}

const LEASE_RENEWAL_MS = 20_000;

/**
 * Runs an action that dies when `cut` resolves, and breaks its lock as an operator would. The sandbox
 * hears nothing more from it, so no tidying up gets through. False if it finished first.
 */
async function kill(box, cut, action) {
  const death = new AbortController();
  void cut.then(() => death.abort());
  // The lease is not renewed, which would make the count of requests depend on the machine's speed.
  const pause = (ms) => (ms === LEASE_RENEWAL_MS ? 1e9 : death.signal.aborted ? 0 : ms);
  const clock = { ...eagerClock, sleep: (ms, signal) => eagerClock.sleep(pause(ms), signal) };
  await action({ signal: death.signal, clock }).catch((error) => {
    if (!death.signal.aborted) throw error;
  });
  box.restore();
  if (death.signal.aborted) await box.unlock({ force: true });
  return death.signal.aborted;
}

/** Kills an action 'before' or 'after' its `nth` mutating request. */
export const killAt = (box, moment, nth, action) => kill(box, box.cutOff(moment, nth), action);

/** Kills an action at its next mutating request after the `nth` that matches. */
export function killAfter(box, match, nth, action) {
  const cut = new Promise((resolve) => {
    const cutOff = () => {
      if (--nth === 0) resolve(box.cutOff('before', 1));
    };
    box.after(match, cutOff, nth);
  });
  return kill(box, cut, action);
}

/** Runs an action, and interrupts it as Ctrl-C does once a request that matches has been carried out. */
export async function interruptAfter(box, match, action, skip = 0) {
  const controller = new AbortController();
  const undo = box.after(match, () => (skip-- === 0 ? controller.abort() : undefined), Infinity);
  await expect(action({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  undo();
}

export function marksOn(node) {
  const { annotations = {} } = node.metadata;
  const keys = [...Object.keys(annotations), ...(node.spec.taints ?? []).map(({ key }) => `taint ${key}`)];
  return keys.filter((key) =>
    /kuberoll\.dev\/(outdated|cordon|spare)|scale-down-disabled|alpha.kubernetes.io\/taints/.test(key),
  );
}

export const cordoned = (box) =>
  box
    .nodes()
    .filter(({ spec }) => spec.unschedulable)
    .map(({ metadata }) => metadata.name);

/** Nothing of ours is left on the cluster, and nothing was hurt on the way. By the sandbox's own account. */
export function expectTidy(box, { size, stillCordoned = [] }) {
  const groups = box.list('instanceGroupManagers');
  expect(groups.reduce((total, { targetSize }) => total + targetSize, 0)).toBe(size);
  expect(box.nodes().map(isReady)).toEqual(Array.from({ length: size }, () => true));
  expect(box.nodes().flatMap(marksOn)).toEqual([]);
  expect(cordoned(box)).toEqual(stillCordoned);
  expect(box.ledger()).toMatchObject({ brokenBudgets: [], killedPods: [], attachedAtDeath: [] });
}

/** Every node runs `version`, each after exactly one boot. */
export function expectRolled(box, { size = 3, version = NEW, stillCordoned = [] } = {}) {
  expectTidy(box, { size, stillCordoned });
  expect(new Set(box.versions())).toEqual(new Set([version]));
  expect(Object.values(box.bootCounts())).toEqual(Array.from({ length: size }, () => 1));
}

export function expectWithinLimits(box, { size, maxSurge, maxUnavailable }) {
  expect(box.ledger().leastAvailable).toBeGreaterThanOrEqual(size - maxUnavailable);
  expect(box.peakVms()).toBeLessThanOrEqual(size + maxSurge);
}

/** Loses the tarballs that kube-up uploaded, as a lifecycle rule would. */
export function emptyStagingBucket(box) {
  for (const [name, { objects }] of box.buckets) if (name.startsWith('kubernetes-staging-')) objects.clear();
}
