// How close a roll comes to the least time that its boots allow.
import { inSandbox, report } from './in-sandbox.js';

const NODES = 61;
const WINDOW = 10;

/** One replica on each node, with no PodDisruptionBudget. */
function deployment(replicas) {
  const template = {
    metadata: { labels: { app: 'web' } },
    spec: { containers: [{ name: 'web', image: 'web:1' }] },
  };
  const spec = { replicas, selector: { matchLabels: { app: 'web' } }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec };
}

async function roll(bootSeconds, nodes = NODES) {
  const cluster = { madeBy: 'kube-up-2026', version: 'v1.33.4', masterVersion: 'v1.34.3', nodes };
  const pace = ['--max-surge', '0', '--max-unavailable', String(WINDOW)];
  const run = await inSandbox({ cluster, bootSeconds, manifests: [deployment(nodes)] }, [
    'upgrade',
    '-N',
    'v1.34.3',
    ...pace,
    '--yes',
    '--json',
  ]);
  const { replaced } = run.events().at(-1).nodes;
  if (replaced.length !== nodes) throw new Error(`Only ${replaced.length} nodes were replaced.`);
  return run;
}

/** Each VM's time from the request to recreate it until Ready, in the group's order. */
function bootTimes(events) {
  const at = (vm, step) =>
    Date.parse(events.find(({ subject, message }) => subject === vm && message.startsWith(step)).time);
  return events[0].nodes.groups[0].replace.map((vm) => (at(vm, 'Ready') - at(vm, 'recreating')) / 1000);
}

/** The original waits for each batch's slowest. It is given no start-up time, no canary and no polling lag. */
function inBatches(times) {
  return times.length === 0 ? 0 : Math.max(...times.slice(0, WINDOW)) + inBatches(times.slice(WINDOW));
}

const requestsTo = (name, { requests }) => requests.filter(({ api }) => api === name).length;

const least = 4 * (1 + Math.ceil((NODES - 1) / WINDOW));
console.log(`${NODES} nodes, ${WINDOW} unavailable, 4 s boots (a canary and full windows take ${least} s)`);
const even = await roll(4);
report('whole process', even.seconds, undefined, ' s');
report('to the least possible', even.seconds / least, 1.2, '×');
report('Compute requests a node', requestsTo('compute', even) / NODES, 4);

console.log('The same with boots of 1 to 7 s');
const uneven = await roll([1, 7]);
const batches = inBatches(bootTimes(uneven.events()));
report('whole process', uneven.seconds, undefined, ' s');
report("the original's batch schedule, worked out for the same boots", batches, undefined, ' s');
report('to that schedule', uneven.seconds / batches, undefined, '×');

console.log('Kubernetes requests a node, with boots of 0.5 s');
const few = requestsTo('kubernetes', await roll(0.5, 60)) / 60;
report('at 60 nodes', few);
report('at 600 nodes', requestsTo('kubernetes', await roll(0.5, 600)) / 600, Number(few.toFixed(2)));
