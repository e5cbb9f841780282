import { existsSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Balancer, Machine, Machines, Volume } from '../../../src/sandbox/machines.ts';
import type { Network } from '../../../src/sandbox/network.ts';
import { Balancers } from './balancers.ts';
import { execute } from './programs.ts';
import { type Surroundings, Vm } from './vm.ts';
import type { Vpc } from './vpc.ts';

/** The API server and etcd, which the command line reaches through the sandbox's proxy. */
const PORTS = [443, 2379];

/** Starts one boot of a VM, which writes its console to `serial` in its folder. */
export type PowerOn = (
  machine: Machine,
  around: Surroundings,
) => Promise<Pick<Vm, 'machine' | 'shell' | 'powerOff'>>;

export interface Site {
  dir: string;
  image: string;
  cgroupPrefix: string;
  vpc: Vpc;
  network: Network;
  loopbackPorts: number[];
  /** Default: every VM is a set of namespaces. */
  powerOn?: PowerOn;
}

/** The Compute emulator's backend, with VMs that really boot. */
export class NamespaceMachines implements Machines {
  /** Those with power, by name. */
  readonly running = new Map<string, Awaited<ReturnType<PowerOn>>>();
  private readonly withdraw = new Map<string, (() => void)[]>();
  private readonly balancers: Balancers;
  private closing?: Promise<unknown>;

  constructor(private readonly site: Site) {
    this.balancers = new Balancers(site.vpc, site.network);
  }

  async powerOn(machine: Machine): Promise<void> {
    const { image, cgroupPrefix, vpc, network } = this.site;
    const vm = await (this.site.powerOn ?? Vm.powerOn)(machine, {
      dir: this.vmDir(machine),
      image,
      cgroupPrefix,
      vpc,
      loopbackPorts: this.site.loopbackPorts,
      diskDir: (id) => this.diskDir(id),
      forwardedIps: () => this.balancers.addressesOf(machine),
    });
    this.running.set(machine.name, vm);

    const serve = (port: number) => network.serve(machine.internalIp, port, vpc.to(machine.internalIp, port));
    this.withdraw.set(machine.name, PORTS.map(serve));
  }

  async powerOff({ name }: Pick<Machine, 'name'>): Promise<void> {
    const vm = this.running.get(name);
    this.running.delete(name);
    for (const withdraw of this.withdraw.get(name) ?? []) withdraw();
    await vm?.powerOff();
  }

  /** Its console is kept until the rig closes, for whoever looks into a failure. */
  destroy(): void {}

  serialOutput(machine: Machine): string {
    const file = join(this.vmDir(machine), 'serial');
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  async createDisk({ id, sourceSnapshotId }: Volume): Promise<void> {
    const dir = this.diskDir(id);
    if (sourceSnapshotId) {
      await execute('cp', '-a', this.diskDir(`snapshot-${sourceSnapshotId}`), dir);
      return;
    }
    mkdirSync(join(dir, 'files'), { recursive: true });
    writeFileSync(join(dir, 'device'), '');
    truncateSync(join(dir, 'device'), 32 << 20);
  }

  deleteDisk({ id }: Pick<Volume, 'id'>): Promise<void> {
    return rm(this.diskDir(id), { recursive: true, force: true });
  }

  async snapshotDisk({ id }: Volume, snapshotId: string): Promise<void> {
    await execute('cp', '-a', this.diskDir(id), this.diskDir(`snapshot-${snapshotId}`));
  }

  deleteSnapshot(snapshotId: string): Promise<void> {
    return this.deleteDisk({ id: `snapshot-${snapshotId}` });
  }

  balance(balancers: Balancer[]): Promise<void> {
    return this.balancers.update(balancers);
  }

  /** A second call waits for the first. */
  async close(): Promise<void> {
    this.balancers.close();
    this.closing ??= Promise.all([...this.running.keys()].map((name) => this.powerOff({ name })));
    await this.closing;
  }

  /** Holds `device`, which the guest sees as the disk, and `files`, which it sees once that is mounted. */
  diskDir(id: string): string {
    return join(this.site.dir, 'disks', encodeURIComponent(id));
  }

  private vmDir({ name, id }: Machine): string {
    return join(this.site.dir, 'vms', `${name}-${encodeURIComponent(id)}`);
  }
}
