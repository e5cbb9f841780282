import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import { up } from '../../../src/apply/create/up.ts';
import { down } from '../../../src/apply/delete/down.ts';
import { systemClock } from '../../../src/core/clock.ts';
import { validate } from '../../../src/plan/validate.ts';
import { scratch } from '../../support/cli.ts';
import { eagerClock, testRuntime } from '../../support/runtime.ts';
import { startSandbox } from '../../support/sandbox.ts';

export const VERSION = 'v1.33.4';
export const BUCKET = 'demo-kuberoll';

export const byName = (a, b) => (a < b ? -1 : 1);

const KINDS = `addresses backendServices disks firewalls forwardingRules healthChecks instanceGroupManagers
  instanceGroups instances instanceTemplates networks routers routes subnetworks targetPools`.split(/\s+/);

/** Someone at a terminal, in a folder of their own. With no `config` there is no cluster file. */
export function operator(box, config, { files = {}, env = {} } = {}) {
  const cwd = scratch(files);
  const events = [];
  const runtime = (more = {}) =>
    testRuntime({
      cwd,
      emit: (event) => void events.push(event),
      ...more,
      env: { ...box.env, ...env, ...more.env },
    });
  const describe = (next) => writeFileSync(join(cwd, 'cluster.yaml'), dump({ version: VERSION, ...next }));
  if (config) describe(config);
  return {
    cwd,
    runtime,
    describe,
    up: (options = {}, more = {}) => up(options, runtime(more)),
    down: (options = {}, more = {}) => down(options, runtime(more)),
    validate: (options = {}, more = {}) => validate(options, runtime(more)),
    warnings: () => events.flatMap((event) => event.finding ?? []),
    kubeconfig: () => load(readFileSync(runtime().env.KUBECONFIG, 'utf8')),
  };
}

/** An empty project, and someone about to make a cluster in it. */
export async function project(config = {}, scenario = {}, extras = {}) {
  const box = await startSandbox({ bootSeconds: 0.01, newAccountSeconds: 0, ...scenario });
  return { box, me: operator(box, { nodePools: [{ name: 'minion', count: 2 }], ...config }, extras) };
}

export async function cluster(config = {}, scenario = {}, extras = {}) {
  const made = await project(config, scenario, extras);
  await made.me.up();
  return made;
}

/** Every resource, account and bucket, to compare before and after. */
export function census(box) {
  return [
    ...KINDS.flatMap((kind) =>
      box.list(kind).map(({ selfLink }) => selfLink.replace(/.*\/projects\/demo\//, '')),
    ),
    ...box.world.compute.project.accounts.keys(),
    ...box.buckets.keys(),
  ].sort(byName);
}

export const names = (box, kind) =>
  box
    .list(kind)
    .map(({ name }) => name)
    .sort(byName);
export const objectsOf = (box, bucket = BUCKET) =>
  [...(box.buckets.get(bucket)?.objects.keys() ?? [])].sort(byName);
export const objectText = (box, name) => box.buckets.get(BUCKET).objects.get(name).content.toString();

/** The errors that `attempt` is refused with, as `code: message`. It must not have written anything. */
export async function refusals(box, attempt) {
  const before = box.writes().length;
  const error = await attempt().then(
    () => Promise.reject(new Error('It was not refused.')),
    (failure) => failure,
  );
  expect(box.writes().slice(before)).toEqual([]);
  const findings = error.findings?.filter(({ severity }) => severity === 'error') ?? [error];
  return findings.map(({ code, message }) => `${code}: ${message}`);
}

/** Runs `command` until the sandbox cuts it off. False if it finished first. */
export async function killed(box, moment, nth, command) {
  const controller = new AbortController();
  void box.cutOff(moment, nth).then(() => controller.abort());
  function sleep(ms, signal) {
    // What a dying process would try, such as letting go of its lock, must not take long to fail.
    if (controller.signal.aborted) return eagerClock.sleep(0, signal);
    // The lock keeps true time, or its renewals would race with the kill.
    return (ms >= 15_000 ? systemClock : eagerClock).sleep(ms, signal);
  }
  const clock = { now: Date.now, sleep };
  await command({}, { signal: controller.signal, clock }).catch((error) => {
    if (!controller.signal.aborted) throw error;
  });
  box.restore();
  // The next run is in this same process, which the lock would take for its living holder.
  const lock = box.buckets.get(BUCKET)?.objects.get('kubernetes/lock.json');
  if (lock) lock.content = Buffer.from(JSON.stringify({ ...JSON.parse(lock.content), expires: new Date(0) }));
  return controller.signal.aborted;
}

/** A clock on which each pause is short, and counts in full. */
export function hurried() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    async sleep(ms, signal) {
      await eagerClock.sleep(ms, signal);
      skipped += ms;
    },
  };
}
