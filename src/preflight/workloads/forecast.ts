import type { Node } from '../../kube/types.ts';
import { budgetsOf } from '../../workloads/budgets.ts';
import { Simulation } from '../../workloads/simulation.ts';
import type { Workloads } from '../../workloads/workloads.ts';
import type { Route } from './route.ts';
import { type Outcome, Walk } from './walk.ts';

/** Chance decides less in a large cluster, where each walk costs more. */
const MOST_WALKS = 25;
const PODS_IN_ALL_WALKS = 20_000;
/** One walk that gets stuck is too little to go by. */
const LEAST_WALKS_IF_STUCK = 3;

/** Walks the roll several times, since the scheduler breaks ties by chance. The same cluster gives the same outcomes. */
export function forecast(route: Route, nodes: Node[], workloads: Workloads): Outcome[] {
  // One that allows nothing is for the `disruption-budget` check to report.
  const budgets = budgetsOf(workloads).filter(({ allowed }) => allowed > 0);
  let state = 1;
  // Park and Miller's generator.
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const outcomes: Outcome[] = [];
  let walks = Math.min(MOST_WALKS, Math.ceil(PODS_IN_ALL_WALKS / (workloads.pods.length + nodes.length)));
  while (outcomes.length < walks) {
    const outcome = new Walk(route, new Simulation(nodes, workloads, budgets, random), random).run();
    if (outcome.stuck.length > 0) walks = Math.max(walks, LEAST_WALKS_IF_STUCK);
    outcomes.push(outcome);
  }
  return outcomes;
}
