import type { World } from '../world.ts';
import { runBudgets } from './budgets.ts';
import { runClaims } from './claims.ts';
import { runCloudController } from './cloud.ts';
import { runDaemons } from './daemons.ts';
import { runKubelets } from './kubelet.ts';
import { runNodes } from './nodes.ts';
import { runScheduler } from './scheduler.ts';
import { runVolumes } from './volumes.ts';
import { runWorkloads } from './workloads.ts';

export function runControllers(world: World): void {
  for (const run of [
    runNodes,
    runCloudController,
    runWorkloads,
    runDaemons,
    runClaims,
    runScheduler,
    runVolumes,
    runKubelets,
    runBudgets,
  ])
    run(world);
}
