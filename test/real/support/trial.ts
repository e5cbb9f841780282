import { setTimeout as sleep } from 'node:timers/promises';
import { PODS, stepsOn } from '../../sandbox/kubernetes/support/bench.ts';
import { eventually } from '../../sandbox/kubernetes/support/client.ts';
import { isReady } from '../../sandbox/kubernetes/support/objects.ts';
import { NEW, OLD, operator } from '../../support/harness.ts';
import { fastClock } from '../../support/runtime.ts';
import { startSandbox } from '../../support/sandbox.ts';
import { machineOf } from './stage.ts';

const APPS = '/apis/apps/v1/namespaces/default';
const COLLECTIONS = [
  ...['deployments', 'replicasets', 'daemonsets'].map((kind) => `${APPS}/${kind}`),
  '/apis/policy/v1/namespaces/default/poddisruptionbudgets',
  PODS,
  '/api/v1/namespaces/default/persistentvolumeclaims',
  '/api/v1/persistentvolumes',
  '/api/v1/nodes',
];
/** Long beside the time that it takes to evict and schedule a pod, as a real boot is. */
const BOOT_SECONDS = 0.8;
/** So that a last replica, which the roll holds for ten seconds, does not pass for a standstill. */
const SPEED = 3;
const LOOK_MS = 250;
/** How many looks must find no change, before a roll counts as standing still. */
const STILL_LOOKS = 20;

const isUnschedulable = ({ status }) => status.conditions?.some(({ reason }) => reason === 'Unschedulable');
const isPending = (pod) => !pod.spec.nodeName && isUnschedulable(pod);
const isHealthy = (pod) => isReady(pod) && !pod.metadata.deletionTimestamp;

const podsOf = ({ kubelets }, app) =>
  [...kubelets.pods.values()].filter(({ metadata }) => (app ?? metadata.labels.app) === metadata.labels.app);

/** Takes away all that the last trial left. */
function clear({ api }) {
  let left = COLLECTIONS;
  return eventually(async () => {
    for (const path of left) await api.delete(path, { gracePeriodSeconds: 0 });
    const lists = await Promise.all(COLLECTIONS.map((path) => api.read(path)));
    left = COLLECTIONS.filter((_, at) => lists[at].items.length > 0);
    expect(left).toEqual([]);
  });
}

/** Has the sandbox's VMs join the real control plane, each with the label of its pool. */
async function joinNodes({ api, kubelets }, { cluster }, { labelled, isOneTainted, isOneCordoned }) {
  const boot = (machine) => kubelets.boot({ ...machine, labels: { pool: machine.name.split('-')[1] } });
  const workers = cluster.list('nodes').filter(({ metadata }) => !metadata.name.includes('master'));
  for (const node of workers) await boot(machineOf(node));
  cluster.bootNode = (machine) => void boot(machine);
  cluster.stop = cluster.destroy = (name) => kubelets.stop(name);
  await eventually(async () =>
    expect(JSON.stringify(await api.read('/api/v1/nodes'))).not.toContain('not-ready'),
  );
  const edit = ({ metadata }, patch) =>
    api.patch(`/api/v1/nodes/${metadata.name}?fieldManager=kubectl-patch`, patch);
  for (const node of workers.slice(0, labelled)) await edit(node, { metadata: { labels: { disk: 'ssd' } } });
  if (isOneTainted)
    await edit(workers.at(-1), { spec: { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] } });
  return () => isOneCordoned && edit(workers[0], { spec: { unschedulable: true } });
}

/** Returns how many pods of each app run. */
async function deploy(plane, { daemons, apps, keepsPending }) {
  const { api } = plane;
  const steps = stepsOn(api);
  const settled = (name, replicas) =>
    eventually(() => {
      const pods = podsOf(plane, name);
      const isSettled = (pod) => isHealthy(pod) || isPending(pod);
      expect(pods.map(isSettled)).toEqual(Array(replicas).fill(true));
      return pods.filter(isHealthy).length;
    });
  await steps.create(...daemons);
  const running = {};
  for (const { name, storage, workload, pdb } of apps) {
    await steps.create(...storage);
    for (const { metadata } of storage.slice(1))
      await eventually(async () =>
        expect((await api.read(`${COLLECTIONS[5]}/${metadata.name}`)).status.phase).toBe('Bound'),
      );
    await steps.create(workload);
    running[name] = await settled(name, workload.spec.replicas);
    if (!keepsPending && running[name] < workload.spec.replicas) {
      await api.patch(`${APPS}/deployments/${name}`, { spec: { replicas: running[name] } });
      await settled(name, running[name]);
    }
    if (!pdb) continue;
    await steps.create(pdb);
    await steps.budgetShows(name, { observedGeneration: 1 });
  }
  return running;
}

/** The scheduler may wait five minutes to try a pod again, and tries a new one at once. */
async function retryPending(plane) {
  for (const { metadata } of podsOf(plane).filter(({ spec }) => !spec.nodeName))
    await plane.api.delete(`${PODS}/${metadata.name}`);
}

/** Watches a roll, and resolves once nothing has changed for a while though a pod or an eviction is held up. */
async function standstill(plane, box, seen, signal) {
  const { api } = plane;
  for (let [last, still] = ['', 0]; !signal.aborted; await sleep(LOOK_MS)) {
    const items = podsOf(plane);
    const pending = items.filter(isPending);
    const placed = items
      .filter(({ spec }) => spec.nodeName)
      .map((pod) => [pod.metadata.name, isHealthy(pod)]);
    const state = JSON.stringify([placed, box.writes('compute').length, box.boots.length]);
    [last, still] = [state, state === last ? still + 1 : 0];
    seen.pending = Math.max(seen.pending, pending.length);
    seen.reasons = [
      ...new Set(
        pending.map(({ metadata, status }) => `${metadata.labels.app}: ${status.conditions[0].message}`),
      ),
    ];
    if (still === STILL_LOOKS / 2) await retryPending(plane);
    if (still < STILL_LOOKS) continue;
    const pdbs = (await api.read(COLLECTIONS[3])).items;
    const isHeldUp = pending.length > 0 || pdbs.some(({ status }) => status.disruptionsAllowed === 0);
    if (isHeldUp && Date.now() - seen.lastEventAt > STILL_LOOKS * LOOK_MS) return;
  }
}

/** Plans a roll of the cluster, and then carries it out whatever the plan said. The VMs are the sandbox's. */
export async function trial(plane, seed, drawn) {
  const { cluster, limits, machineType, byHand } = drawn;
  await clear(plane);
  const box = await startSandbox({
    cluster: { madeBy: 'kube-up-2026', version: OLD, masterVersion: NEW, ...cluster },
    bootSeconds: BOOT_SECONDS,
    seed,
  });
  const ended = new AbortController();
  try {
    const cordon = await joinNodes(plane, box, byHand);
    const before = await deploy(plane, drawn);
    await cordon();
    const env = { KUBECONFIG: plane.kubeconfig };
    const config = {
      nodePools: [{ name: 'minion', machineType }, ...cluster.groups.map(() => ({ name: 'batch' }))],
    };
    const user = operator({ ...box, clock: fastClock(SPEED) }, config, {
      env,
      target: { only: 'nodes', version: NEW, ...limits },
    });
    const { ok, findings } = await user.plan();
    const places = () =>
      podsOf(plane)
        .map(({ metadata, spec }) => `${metadata.labels.app} on ${spec.nodeName}`)
        .sort();
    const atStart = places();
    const pendingAtStart = podsOf(plane).filter(isPending).length;

    const seen = { pending: 0, reasons: [], lastEventAt: 0 };
    const steps = [];
    const emit = ({ kind, subject, message }) => {
      if (kind !== 'step' || message.startsWith('waiting')) return;
      steps.push(`${subject}: ${message}`);
      seen.lastEventAt = Date.now();
    };
    const options = { waive: ['capacity', 'disruption-budget'], loadBalancerDelay: '0s' };
    const roll = user.upgrade(options, { signal: ended.signal, emit }).then(
      () => 'finished',
      (error) => (ended.signal.aborted ? 'stuck' : error),
    );
    const watch = standstill(plane, box, seen, ended.signal).then(() => ended.abort());
    const outcome = await roll;
    ended.abort();
    await watch;
    if (typeof outcome !== 'string') throw outcome;
    if (outcome === 'finished') await retryPending(plane);
    const isWhole = () => {
      for (const [name, count] of Object.entries(before))
        expect(podsOf(plane, name).filter(isHealthy).length).toBeGreaterThanOrEqual(count);
    };
    const finished =
      outcome === 'finished' &&
      (await eventually(isWhole, 3000).then(
        () => true,
        () => false,
      ));
    const hadToWait = seen.pending > pendingAtStart;
    return { seed, ok, finished, hadToWait, findings, before, ...seen, steps, atStart, atEnd: places() };
  } finally {
    ended.abort();
    plane.kubelets.stopAll();
    await box.close();
  }
}
