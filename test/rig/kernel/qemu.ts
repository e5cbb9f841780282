import type { ChildProcess } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Machine } from '../../../src/sandbox/machines.ts';
import { toLoopback } from '../../../src/sandbox/network.ts';
import { eventually } from '../support/eventually.ts';
import { metadataServer } from '../support/metadata-server.ts';
import { kill, startTied } from '../support/programs.ts';
import { hostnameOf, type Surroundings } from '../support/vm.ts';
import { GATEWAY, type Vpc } from '../support/vpc.ts';
import { bootDiskOf, METADATA_ADDRESS } from './boot-disk.ts';

const SHELL_PORT = 2222;

const KERNEL_ARGUMENTS = [
  'root=/dev/nvme0n1 rw console=ttyS0 loglevel=7 systemd.show_status=error',
  // With random addresses, QEMU translates every new process again.
  'norandmaps nokaslr mitigations=off init_on_alloc=0 cryptomgr.notests',
  // A busy host must not look like broken hardware, or like a unit that hangs.
  'tsc=reliable no_timer_check nowatchdog',
  'systemd.default_timeout_start_sec=600 systemd.default_device_timeout_sec=600',
  // A command that the emulated disk loses is sent again after this long.
  'nvme_core.io_timeout=10',
];

/** One boot of a VM on a kernel of its own, under software emulation. A VPC can have only one at a time. */
export class QemuVm {
  private constructor(
    readonly machine: Machine,
    private readonly vpc: Vpc,
    private readonly qemu: ChildProcess,
    private readonly unplug: () => Promise<unknown>,
  ) {}

  /** `cache` is the folder that install.sh prints. */
  static async powerOn(machine: Machine, around: Surroundings, cache: string): Promise<QemuVm> {
    const { dir, vpc } = around;
    const disk = await bootDiskOf(machine, around, cache);
    const servers = await serve(machine, around);
    const { link, unplug } = await vpc.attachTap(machine);

    mkdirSync(dir, { recursive: true });
    const serial = join(dir, 'serial');
    const command = qemuCommand(machine, { kernel: join(cache, 'vmlinuz'), disk, link, serial });
    const boot = () => bootKernel([...vpc.namespace.enter, ...command], serial);
    // An emulated kernel can hang before init, when nothing that is under test has run yet.
    const qemu = await boot().catch(boot);
    return new QemuVm(machine, vpc, qemu, () => {
      for (const server of servers) server.close();
      return unplug();
    });
  }

  get powered(): boolean {
    return this.qemu.exitCode === null && this.qemu.signalCode === null;
  }

  /** Runs a script as root in the VM. Resolves to all that it prints. */
  async shell(script: string): Promise<string> {
    const socket = await eventually(() => this.vpc.namespace.connect(this.machine.internalIp, SHELL_PORT));
    socket.end(`(set -e\n${script}\n) </dev/null; printf '\\n%d' $?\n`);
    const answer = await text(socket);
    if (!answer.endsWith('\n0')) throw new Error(`${script}\nfailed in ${this.machine.name}:\n${answer}`);
    return answer.slice(0, -2);
  }

  /** As Compute Engine does to stop or preempt a VM. QEMU ends once the guest has shut down. */
  pressPowerButton(): void {
    this.qemu.stdin!.write('system_powerdown\n');
  }

  /** A power cut: the guest's page cache is lost. */
  async powerOff(): Promise<void> {
    await kill(this.qemu);
    await this.unplug();
  }
}

/** Starts QEMU, and waits until its kernel starts init. */
async function bootKernel(command: string[], serial: string): Promise<ChildProcess> {
  writeFileSync(serial, '');
  const errors = openSync(serial, 'a');
  const qemu = startTied(command, { stdio: ['pipe', 'ignore', errors] });
  closeSync(errors);
  try {
    await eventually(() => expect(readFileSync(serial, 'utf8')).toContain('as init process'), 90_000);
    return qemu;
  } catch (error) {
    await kill(qemu);
    throw error;
  }
}

/** The metadata server is outside the VM, so that only the script's own rule keeps pods from it. */
async function serve(machine: Machine, { vpc, forwardedIps, loopbackPorts }: Surroundings) {
  const { namespace } = vpc;
  const metadata = metadataServer(machine, forwardedIps);
  await namespace.shell(`ip address replace ${METADATA_ADDRESS}/32 dev lo`);
  return Promise.all([
    namespace.listen(METADATA_ADDRESS, 80, (socket) => metadata.emit('connection', socket)),
    ...loopbackPorts.map((port) => namespace.listen(GATEWAY, port, toLoopback(port))),
  ]);
}

function qemuCommand(machine: Machine, { kernel, disk, link, serial }: Record<string, string>): string[] {
  return [
    'qemu-system-x86_64',
    // Without these, QEMU would add a network of its own and a display.
    ['-nodefaults', '-no-user-config', '-display', 'none', '-no-reboot'],
    ['-machine', 'pc', '-accel', 'tcg,tb-size=1024', '-cpu', 'qemu64', '-smp', '1', '-m', '3072'],
    ['-kernel', kernel, '-append', `${KERNEL_ARGUMENTS.join(' ')} systemd.hostname=${hostnameOf(machine)}`],
    ['-chardev', `file,id=serial,path=${serial},append=on`, '-serial', 'chardev:serial', '-monitor', 'stdio'],
    ['-netdev', `tap,id=net,ifname=${link},script=no,downscript=no`],
    ['-device', 'virtio-net-pci,netdev=net,romfile='],
    // What QEMU has written outlives it in the host's cache, so the host need not flush.
    ['-drive', `file=${disk},if=none,id=boot,format=raw,cache=unsafe`],
    ['-device', 'nvme,drive=boot,serial=boot', '-device', 'virtio-rng-pci'],
  ].flat();
}
