import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Machine } from '../../../src/sandbox/machines.ts';
import { toLoopback } from '../../../src/sandbox/network.ts';
import { removeCgroups } from './cgroups.ts';
import { metadataServer } from './metadata-server.ts';
import { Namespace } from './namespace.ts';
import { ended, execute, kill, startTied } from './programs.ts';
import { GATEWAY, type Vpc } from './vpc.ts';

const POWER_ON = fileURLToPath(new URL('../vm/power-on.sh', import.meta.url));

export interface Surroundings {
  dir: string;
  /** The read-only layers of a boot disk, as overlayfs takes them. */
  image: string;
  cgroupPrefix: string;
  vpc: Vpc;
  /** Ports of the host's loopback that the VM finds on its own: the emulator's Storage API. */
  loopbackPorts: number[];
  diskDir: (id: string) => string;
  forwardedIps: () => string[];
}

/** A full name, as on Ubuntu's images. The kernel takes 64 characters. */
export function hostnameOf({ name, zone, project }: Machine): string {
  return `${name}.${zone}.c.${project}.internal`.slice(0, 64).replace(/[-.]+$/, '');
}

/** One boot of a VM: systemd as process 1 of its own namespaces. */
export class Vm {
  powered = true;
  private process?: ChildProcess;

  private constructor(
    readonly machine: Machine,
    readonly network: Namespace,
    private readonly dir: string,
    private readonly cgroup: string,
    private readonly unplug: () => Promise<unknown>,
  ) {}

  static async powerOn(machine: Machine, around: Surroundings): Promise<Vm> {
    const network = await Namespace.create();
    const metadata = metadataServer(machine, around.forwardedIps);
    await network.listen('127.0.0.1', 80, (socket) => metadata.emit('connection', socket));
    for (const port of around.loopbackPorts) await network.listen('127.0.0.1', port, toLoopback(port));
    const cgroup = around.cgroupPrefix + randomUUID();
    const vm = new Vm(machine, network, around.dir, cgroup, await around.vpc.attach(network, machine));
    vm.start(around);
    return vm;
  }

  /** Runs a script as root in the VM. */
  shell(script: string): Promise<string> {
    const environment = ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin', 'HOME=/root'];
    return execute(
      'nsenter',
      '--all',
      '--target',
      String(this.init),
      'env',
      '-i',
      ...environment,
      'bash',
      '-ec',
      script,
    );
  }

  /** A power cut: nothing is told beforehand. */
  async powerOff(): Promise<void> {
    this.powered = false;
    await this.unplug();
    const parent = this.process!;
    // Process 1 ends last of its namespace, and its parent after it.
    if (this.init && parent.exitCode === null && parent.signalCode === null)
      process.kill(this.init, 'SIGKILL');
    else await kill(parent);
    await ended(parent);
    await this.network.close();
    await removeCgroups(this.cgroup);
  }

  private get init(): number {
    const file = join(this.dir, 'pid');
    return existsSync(file) ? Number(readFileSync(file, 'utf8')) : 0;
  }

  private start({ image, diskDir }: Surroundings): void {
    const { disks, internalIp } = this.machine;
    mkdirSync(this.dir, { recursive: true });
    rmSync(join(this.dir, 'pid'), { force: true });
    writeFileSync(join(this.dir, 'serial'), '');

    const boot = diskDir(disks.find((disk) => disk.boot)!.id);
    const data = disks.filter((disk) => !disk.boot).map((disk) => `${disk.deviceName}=${diskDir(disk.id)}`);
    const hostname = hostnameOf(this.machine);
    const serial = openSync(join(this.dir, 'serial'), 'a');
    this.process = startTied(
      [...this.network.enter, 'bash', POWER_ON, this.dir, this.cgroup, image, boot, hostname, ...data],
      {
        env: { PATH: process.env.PATH, RIG_ADDRESS: internalIp, RIG_GATEWAY: GATEWAY },
        stdio: ['ignore', serial, serial],
        detached: true,
      },
    );
    closeSync(serial);
  }
}
