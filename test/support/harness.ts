// Every test of a command starts here. It gets a `box`: a sandbox, with every command as a method.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import { budget, deployment, isReady } from '../sandbox/kubernetes/support/objects.ts';
import { scratch } from './cli.ts';
import { testRuntime } from './runtime.ts';
import { startSandbox } from './sandbox.ts';
import { simulatedClock } from './simulated-clock.ts';

const { commands } = await globalThis.preloaded();

export const OLD = 'v1.33.4';
export const NEW = 'v1.34.3';
export const IN_PLACE = { maxSurge: 0, maxUnavailable: 1 };
export const SURGE = { maxSurge: 1, maxUnavailable: 0 };

/** A Deployment whose PodDisruptionBudget allows one pod to be down. */
export const web = (replicas = 3) => [deployment('web', replicas), budget('web', { maxUnavailable: 1 })];

/**
 * Someone at a terminal, in a folder of their own. With no `config` there is no cluster.yaml.
 * Each command takes its options, and what to override in its Runtime. `target` holds the
 * default options of `plan` and `upgrade`.
 */
export function operator(box, config, { files = {}, env = {}, target = {} } = {}) {
  const cwd = scratch(files);
  const events = [];
  const runtime = (overrides = {}) =>
    testRuntime({
      cwd,
      clock: box.clock,
      emit: (event) => void events.push(event),
      ...overrides,
      env: { ...box.env, ...env, ...overrides.env },
    });
  const bind =
    (command, defaults = {}) =>
    async (options = {}, overrides = {}) => {
      // No two commands start at the same instant, which would give their records the same time.
      await box.clock.sleep(1);
      return command({ ...defaults, ...options }, runtime(overrides));
    };
  const write = (content) => writeFileSync(join(cwd, 'cluster.yaml'), dump((config = content)));
  if (config) write({ version: OLD, ...config });
  return {
    ...Object.fromEntries(Object.entries(commands).map(([name, command]) => [name, bind(command)])),
    plan: bind(commands.plan, target),
    upgrade: bind(commands.upgrade, target),
    cwd,
    events,
    /** Replaces cluster.yaml. */
    writeConfig: (content) => write({ version: OLD, ...content }),
    /** Adds keys to cluster.yaml. */
    configure: (more) => write({ ...config, ...more }),
    findings: () => events.flatMap((event) => event.finding ?? []),
    readKubeconfig: () => load(readFileSync(runtime().env.KUBECONFIG, 'utf8')),
  };
}

/** The sandbox of a scenario and one operator of it, on one simulated clock. */
export async function harness(scenario, config, extras) {
  const clock = simulatedClock();
  const box = await startSandbox({ bootSeconds: 0.01, ...scenario }, { time: clock });
  const close = box.close.bind(box);
  return Object.assign(box, operator(box, config, extras), {
    clock,
    close: () => close().finally(() => clock.stop()),
    /** Lets time pass until `probe` answers. */
    async until(probe) {
      for (const deadline = clock.now() + 600_000; !(await probe()); await clock.sleep(50))
        if (clock.now() > deadline) throw new Error(`It never happened: ${probe}`);
    },
    /** Its kubelet dies, and the control plane notices. */
    async crashNode(name) {
      box.cluster.stop(name, { accident: true });
      await box.until(() => !isReady(box.nodeOf(name)));
    },
    /** Forgets the requests, boots and events so far. */
    clearHistory: () => [box.requests, box.boots, box.events].forEach((list) => list.splice(0)),
  });
}

/** An empty project, and a cluster.yaml for `up`. */
export const project = (config = {}, scenario = {}, extras = {}) =>
  harness(
    { newAccountSeconds: 0, ...scenario },
    { nodePools: [{ name: 'minion', count: 2 }], ...config },
    extras,
  );

/** A cluster that kube-up made, whose master is a minor version ahead. `upgrade` takes its nodes to NEW. */
export const nodeCluster = (cluster = {}, scenario = {}, files = {}) =>
  harness(
    {
      cluster: { madeBy: 'kube-up-2026', version: OLD, masterVersion: NEW, ...cluster },
      bootSeconds: 0.03,
      ...scenario,
    },
    undefined,
    { files, target: { only: 'nodes', version: NEW } },
  );

const MASTERS = { target: { only: 'masters', version: NEW } };

/** A cluster that kube-up made, with one node and a way to its etcd. `upgrade` takes its masters to NEW. */
export const kubeUpCluster = (cluster = {}, scenario = {}) =>
  harness(
    {
      cluster: { madeBy: 'kube-up-2026', version: OLD, nodes: 1, masterDebugging: true, ...cluster },
      ...scenario,
    },
    undefined,
    MASTERS,
  );

/** A cluster that `up` made, with one node. `upgrade` takes its masters to NEW. */
export async function ownCluster(masters = 1, config = {}, scenario = {}) {
  const box = await harness(scenario, undefined, MASTERS);
  box.configure({ masters: { count: masters }, nodePools: [{ name: 'minion', count: 1 }], ...config });
  await box.up({ version: OLD });
  box.clearHistory();
  return box;
}

/** A kubeconfig whose context has this cluster's name, and leads to another. */
export async function foreignKubeconfig() {
  const other = await kubeUpCluster({}, { project: 'other' });
  const config = other.readKubeconfig();
  config.clusters[0].cluster['proxy-url'] = other.env.HTTPS_PROXY;
  const path = join(other.cwd, 'kubeconfig');
  writeFileSync(path, dump(config));
  return { other, env: { KUBECONFIG: path } };
}
