// How a plan's time and memory grow with the cluster.
import { inSandbox, report } from './in-sandbox.js';

// The sandbox gives a tenth of them anti-affinity or topology spread constraints.
const PODS_PER_NODE = 10;

async function plan(nodes) {
  const cluster = { madeBy: 'kube-up-2026', version: 'v1.33.4', masterVersion: 'v1.34.3', nodes };
  // In place, so that every pod has to fit on another node.
  const args = ['plan', '-N', 'v1.34.3', '--max-surge', '0', '--max-unavailable', '10', '--json'];
  const run = await inSandbox({ cluster, kubernetes: { podsPerNode: PODS_PER_NODE } }, args);
  const planned = JSON.parse(run.stdout).nodes.groups.flatMap(({ replace }) => replace).length;
  if (planned !== nodes) throw new Error(`The plan has ${planned} nodes, not ${nodes}.`);
  console.log(`${nodes} nodes, ${nodes * PODS_PER_NODE} pods`);
  report('whole process', run.seconds, 15, ' s');
  report('of CPU time', run.cpuSeconds, undefined, ' s');
  report('peak memory', run.megabytes, 500, ' MB');
  return run.seconds;
}

const [small, medium, large] = [await plan(500), await plan(2750), await plan(5000)];
console.log('Growth');
report('time for ten times the cluster', large / small, 10, '×');
// Start-up hides a curve in the first ratio. Linear growth costs the same for each equal step.
report(
  'cost of the second 2,250 nodes to that of the first',
  (large - medium) / (medium - small),
  undefined,
  '×',
);
