import { syntaxError } from '../../shell/syntax.ts';
import { unpack } from '../../shell/unpack.ts';
import type { Cluster } from '../kubernetes/cluster.ts';
import type { Machine as Kubelet } from '../kubernetes/machine.ts';
import type { Machine } from '../machines.ts';
import type { World } from '../world.ts';

/** One boot of a simulated VM, from power on to power off. */
export interface Guest {
  world: World;
  machine: Machine;
  log: (line: string) => void;
  /** Run when the power goes. */
  undo: (() => void)[];
  isOn: boolean;
  cluster?: Cluster;
}

/** Ends a boot, with its reason on the serial console. */
export class BootFailure extends Error {
  constructor(
    message: string,
    readonly code = 'unexpected',
  ) {
    super(message);
  }
}

/** Thousands of VMs share one template, so what follows from a text alone is worked out once. */
export function remembered<T>(compute: (text: string) => T): (text: string) => T {
  const answers = new Map<string, T>();
  return (text) => {
    if (answers.size > 32) answers.clear();
    if (!answers.has(text)) answers.set(text, compute(text));
    return answers.get(text) as T;
  };
}

const examine = remembered((text) => {
  const script = unpack(text) ?? text;
  const [firstLine = ''] = script.split('\n', 1);
  if (firstLine.endsWith('\r'))
    return { script, problem: 'bad interpreter: the first line ends in a carriage return' };
  const isShell = !firstLine.startsWith('#!') || /\b(ba|da)?sh\b/.test(firstLine);
  const error = isShell ? syntaxError(script) : undefined;
  return { script, problem: error && `line ${error.line}: syntax error: ${error.message}` };
});

/** The script under a metadata key, unpacked if it is packed. */
export function readScript({ machine }: Guest, key: string): string {
  const text = machine.metadata[key];
  if (!text) throw new BootFailure(`There is no ${key} in the metadata.`);
  const { script, problem } = examine(text);
  if (problem) throw new BootFailure(`${key}: ${problem}`);
  return script;
}

export function kubeletOf({ machine, world, log }: Guest, boot: Kubelet['boot'], version: string): Kubelet {
  const { name, project, zone, machineType, cpus, memoryMb } = machine;
  const { providerIds, fullHostnames } = world.scenario.kubernetes;
  // Our own scripts set both the name and the providerID.
  const isOurs = boot === 'kubeadm';
  return {
    name,
    nodeName: fullHostnames && !isOurs ? `${name}.c.${project}.internal` : name,
    providerId: providerIds || isOurs ? `gce://${project}/${zone}/${name}` : undefined,
    zone,
    address: machine.internalIp,
    externalAddress: machine.externalIp,
    machineType,
    cpus,
    memoryMb,
    version,
    boot,
    bootDisk: machine.disks[0]?.id ?? machine.id,
    isAllowed: (permission) =>
      machine.serviceAccount !== undefined &&
      world.compute.project.allows(machine.serviceAccount, permission),
    log,
  };
}

export function dataDiskOf({ machine }: Guest): string {
  const disk = machine.disks.find(({ deviceName }) => deviceName === 'master-pd');
  if (!disk)
    throw new BootFailure('There is no data disk at /dev/disk/by-id/google-master-pd.', 'no-data-disk');
  return disk.id;
}

/** Opens a master's ports on its internal address, until it loses power. */
export function openPorts(guest: Guest, cluster: Cluster): void {
  const { world, machine } = guest;
  for (const port of [443, 2379]) {
    const accept = cluster.listener(machine.name, port);
    if (accept && guest.isOn) guest.undo.push(world.network.serve(machine.internalIp, port, accept));
  }
}

const RETRY_MS = 20;

/**
 * Repeats `attempt` for as long as it answers with a reason, in text, why it cannot go on yet.
 * Never settles once the power has gone.
 */
export async function retry<T>(
  guest: Guest,
  attempt: () => T | string,
  limit?: { ms: number; fail: (reason: string) => BootFailure },
): Promise<T> {
  const deadline = guest.world.time.now() + (limit?.ms ?? Infinity);
  let said: string | undefined;
  while (guest.isOn) {
    const answer = attempt();
    if (typeof answer !== 'string') return answer;
    if (limit && guest.world.time.now() > deadline) throw limit.fail(answer);
    if (answer !== said) guest.log(`Waiting: ${(said = answer)}`);
    await guest.world.compute.timers.sleep(RETRY_MS);
  }
  return new Promise(() => {});
}
