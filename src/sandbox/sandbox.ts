import { KuberollError } from '../core/errors.ts';
import { assemble, open } from './assemble.ts';
import { asExports, environmentOf } from './environment.ts';
import { Folder } from './folder.ts';
import { ApiError } from './google/errors.ts';
import type { Machines } from './machines.ts';
import { scenarioSchema } from './scenario.ts';
import { readManifests } from './seed/manifests.ts';
import { seedScenario } from './seed/scenario.ts';
import { startServers } from './servers.ts';
import { BootFailure } from './simulated/guest.ts';
import { SimulatedMachines } from './simulated/machines.ts';
import { realTime, type Time } from './timers.ts';
import { Traffic } from './traffic.ts';
import type { Urls, World } from './world.ts';

export interface SandboxOptions {
  /** Default: a temporary folder. */
  dir?: string;
  /** The folder that the scenario's paths start from. */
  baseDir?: string;
  /** What runs the VMs, in place of the simulation. */
  machines?: (world: World) => Machines | Promise<Machines>;
  /** Default: real time. */
  time?: Time;
  /** Told of a fault in the sandbox itself. */
  onCrash?: (error: unknown) => void;
}

export interface Sandbox {
  dir: string;
  env: Record<string, string>;
  urls: Urls;
  boots: { time: string; vm: string }[];
  world: World;
  close: () => Promise<void>;
}

/** Serves a project on loopback. Resolves once the scenario is set up. */
export async function openSandbox(given: unknown, options: SandboxOptions = {}): Promise<Sandbox> {
  const scenario = scenarioSchema.parse(given);
  const manifests = await readManifests(scenario, options.baseDir ?? '.');
  const folder = new Folder(options.dir);
  const boots: Sandbox['boots'] = [];
  const { time = realTime } = options;
  const traffic = new Traffic(
    time,
    (request) => {
      if (world.isOpen) folder.append('requests.jsonl', request);
    },
    (error) => world.isOpen && options.onCrash?.(error),
  );
  const onBoot = ({ name }: { name: string }) => {
    if (!world.isOpen) return;
    const boot = { time: new Date(time.now()).toISOString(), vm: name };
    boots.push(boot);
    folder.append('boots.jsonl', boot);
  };
  const world: World = assemble(scenario, { time, traffic, onBoot, machines: () => machines });
  const stopServers = await startServers(world);
  let machines: Machines = new SimulatedMachines(world);

  async function close(): Promise<void> {
    world.isOpen = false;
    world.compute.timers.close();
    await Promise.all([stopServers(), machines.close()]);
    folder.close();
  }

  const env = environmentOf(world, folder.path);
  try {
    if (options.machines) machines = await options.machines(world);
    await seedScenario(world, { dir: folder.path, env, manifests });
    if (traffic.crashes.length > 0) throw traffic.crashes[0];
  } catch (error) {
    await close();
    throw inScenarioTerms(error);
  }
  open(world);
  folder.announce(asExports(env));
  return { dir: folder.path, env, urls: world.urls, boots, world, close };
}

/** A scenario is set up by the API's own rules, so a refusal there is the scenario's fault. */
function inScenarioTerms(error: unknown): unknown {
  if (!(error instanceof ApiError || error instanceof BootFailure)) return error;
  const remedy = 'Change the scenario to describe a cluster that could exist.';
  return new KuberollError('bad-scenario', `The scenario cannot be set up: ${error.message}`, { remedy });
}
