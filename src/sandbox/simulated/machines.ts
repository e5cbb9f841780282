import type { Machine, Machines, Volume } from '../machines.ts';
import { seededRandom } from '../random.ts';
import { bootMsOf } from '../scenario.ts';
import type { World } from '../world.ts';
import { bootCustom } from './custom.ts';
import { bootEtcdHost, ETCD_HOST_KEY } from './etcd-host.ts';
import { BootFailure, type Guest } from './guest.ts';
import { bootKubeadm } from './kubeadm/boot.ts';
import { bootKubeEnv } from './kube-env.ts';

/** VMs that run nothing. Each reads its own metadata, and does to the cluster what its scripts would do. */
export class SimulatedMachines implements Machines {
  private readonly guests = new Map<string, Guest>();
  private readonly consoles = new Map<string, string[]>();
  private readonly random: () => number;

  constructor(private readonly world: World) {
    this.random = seededRandom(world.scenario.seed);
  }

  async powerOn(machine: Machine): Promise<void> {
    const { world } = this;
    const lines = [`Booting ${machine.name}`];
    const guest: Guest = { world, machine, isOn: true, undo: [], log: (line) => void lines.push(line) };
    guest.cluster = this.guests.get(machine.id)?.cluster;
    this.guests.set(machine.id, guest);
    this.consoles.set(machine.id, lines);
    if (machine.seeded) return boot(guest);

    const [least, most] = world.isOpen ? bootMsOf(world.scenario) : [0, 0];
    const readyAt = machine.requestedAt + least + (most - least) * this.random();
    const start = () => void boot(guest).catch((error) => this.fail(guest, error));
    guest.undo.push(world.compute.timers.after(readyAt - world.time.now(), start));
  }

  powerOff({ id, name }: Machine): void {
    const guest = this.guests.get(id);
    if (!guest) return;
    guest.isOn = false;
    for (const undo of guest.undo.splice(0)) undo();
    guest.cluster?.stop(name, { accident: this.world.accidents.has(id) });
  }

  destroy({ id, name }: Machine): void {
    this.guests.get(id)?.cluster?.destroy(name, { accident: this.world.accidents.delete(id) });
    this.guests.delete(id);
    this.consoles.delete(id);
  }

  serialOutput({ id }: Machine): string {
    return (this.consoles.get(id) ?? []).map((line) => `${line}\r\n`).join('');
  }

  createDisk({ id, sourceSnapshotId }: Volume): void {
    if (sourceSnapshotId) for (const cluster of this.clusters) cluster.copyDisk(sourceSnapshotId, id);
  }

  snapshotDisk({ id }: Volume, snapshotId: string): void {
    for (const cluster of this.clusters) cluster.copyDisk(id, snapshotId);
  }

  deleteDisk(): void {}
  deleteSnapshot(): void {}
  balance(): void {}

  async close(): Promise<void> {
    await Promise.all(this.clusters.map((cluster) => cluster.close()));
  }

  private get clusters() {
    return [...this.world.residences.values()].map(({ cluster }) => cluster);
  }

  private fail(guest: Guest, error: unknown): void {
    if (!(error instanceof BootFailure)) return this.world.compute.onCrash(error);
    const isOurs = 'kuberoll-boot' in guest.machine.metadata;
    guest.log(
      isOurs ? `kuberoll-boot: failed: ${error.code}: ${error.message}` : `Startup failed: ${error.message}`,
    );
  }
}

async function boot(guest: Guest): Promise<void> {
  const { metadata } = guest.machine;
  for (const sabotage of guest.world.sabotage) {
    const reason = sabotage(guest.machine);
    if (reason) throw new BootFailure(reason);
  }
  if ('kuberoll-boot' in metadata) return bootKubeadm(guest);
  if (ETCD_HOST_KEY in metadata) return bootEtcdHost(guest);
  if ('kube-env' in metadata) return bootKubeEnv(guest);
  if ('startup-script' in metadata) return bootCustom(guest);
  guest.log('No startup script was found in the metadata.');
}
