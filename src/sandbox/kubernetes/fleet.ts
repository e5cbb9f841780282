import { randomUUID } from 'node:crypto';
import { SECOND } from '../../core/duration.ts';
import { awaitSilence, markPodsNotReady, markUnreachable } from './controllers/nodes.ts';
import type { Ledger } from './ledger.ts';
import { minorOf, nodeNameOf, type Machine } from './machine.ts';
import { deleteNow } from './model/deletion.ts';
import { checkNodePassword, forgetNodePassword } from './node-passwords.ts';
import { joinRefusal, register, reportReady } from './registration.ts';
import { applyStartupTaints } from './startup-taints.ts';
import { mirrorStaticPods } from './static-pods.ts';
import type { Kubelet, World } from './world.ts';

const LEASES_SINCE = 14;
const HEARTBEAT_MS = 10 * SECOND;

/** The kubelets of the simulated VMs: joining, dying and coming back. */
export class Fleet {
  /** The latest boot of each VM, by the VM's name. */
  private readonly boots = new Map<string, Kubelet>();
  /** Kubelets that have yet to register, with the last reason that each gave. */
  private readonly waiting = new Map<Kubelet, string | undefined>();
  /** Boot disks that hold a kubelet's credentials, and so need no token. */
  private readonly joined = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
  ) {
    world.store.secrets.onChange(() => this.retryJoins());
    world.store.nodes.onChange(({ type, object }) => {
      if (type === 'DELETED') {
        this.lose(object.metadata.name);
        forgetNodePassword(world.store, object.metadata.name);
      }
      this.retryJoins();
    });
    this.beat();
  }

  boot(machine: Machine, isMaster = false): void {
    this.stop(machine.name, { accident: true });
    const kubelet = { machine, isMaster, bootId: randomUUID() };
    this.boots.set(machine.name, kubelet);
    this.waiting.set(kubelet, undefined);
    this.retryJoins();
  }

  stop(vm: string, { accident = false }): void {
    const kubelet = this.boots.get(vm);
    if (!kubelet) return;
    const nodeName = nodeNameOf(kubelet.machine);
    this.waiting.delete(kubelet);
    if (!this.world.kubelets.delete(nodeName)) return;
    if (!accident && !kubelet.isMaster) this.ledger.recordShutdown(vm, nodeName);
    this.ledger.observe(nodeName);
    awaitSilence(this.world, nodeName);
  }

  destroy(vm: string, { accident = false, deletesNode = false }): void {
    const { store, loop } = this.world;
    const kubelet = this.boots.get(vm);
    if (!kubelet) return;
    this.stop(vm, { accident });
    this.boots.delete(vm);
    const nodeName = nodeNameOf(kubelet.machine);
    const node = store.nodes.get(nodeName);
    this.ledger.recordAbsence(nodeName);
    if (deletesNode && node) loop.soon(`delete node ${nodeName}`, () => deleteNow(store.nodes, node));
  }

  /** The Node is not Ready for a while, though its kubelet and its pods run on. */
  flap(nodeName: string, ms: number): void {
    const { store, loop, kubelets } = this.world;
    const kubelet = kubelets.get(nodeName);
    if (!kubelet) return;
    markUnreachable(store, nodeName);
    loop.timeout(`flap ${kubelet.bootId}`, ms, () => {
      if (kubelets.get(nodeName) === kubelet) reportReady(store, nodeName);
    });
  }

  /** After a restore, Nodes show the past until their kubelets report again, or are missed. */
  catchUp(): void {
    const { store, kubelets } = this.world;
    for (const { metadata } of store.nodes.all()) {
      const kubelet = kubelets.get(metadata.name);
      if (!kubelet) {
        awaitSilence(this.world, metadata.name);
        continue;
      }
      register(store, kubelet);
      reportReady(store, metadata.name);
    }
  }

  /** A kubelet registers only when it starts, so one whose Node is deleted is lost until it reboots. */
  private lose(nodeName: string): void {
    const kubelet = this.world.kubelets.get(nodeName);
    if (kubelet) this.stop(kubelet.machine.name, {});
  }

  private retryJoins(): void {
    if (this.waiting.size === 0) return;
    this.world.loop.soon('join', () => {
      for (const kubelet of this.waiting.keys()) this.tryToJoin(kubelet);
    });
  }

  private tryToJoin(kubelet: Kubelet): void {
    const { machine } = kubelet;
    const disk = `${machine.name} ${machine.bootDisk}`;
    const needsToken = machine.boot === 'kubeadm' && !kubelet.isMaster && !this.joined.has(disk);
    const refusal = needsToken
      ? joinRefusal(this.world.store, machine)
      : checkNodePassword(this.world.store, machine);
    if (refusal) {
      if (refusal !== this.waiting.get(kubelet))
        machine.log?.(needsToken ? `kubeadm join: ${refusal}` : refusal);
      this.waiting.set(kubelet, refusal);
      return;
    }
    this.waiting.delete(kubelet);
    this.joined.add(disk);
    this.start(kubelet);
  }

  private start(kubelet: Kubelet): void {
    const { store, loop, timings, kubelets } = this.world;
    const nodeName = nodeNameOf(kubelet.machine);
    kubelets.set(nodeName, kubelet);
    register(store, kubelet);
    applyStartupTaints(this.world, kubelet);
    markPodsNotReady(store, nodeName);
    mirrorStaticPods(store, kubelet);
    this.renewLease(kubelet);
    kubelet.machine.log?.(`kubelet ${kubelet.machine.version} registered the node ${nodeName}`);
    loop.after(`ready ${kubelet.bootId}`, timings.podStartMs, () => {
      if (kubelets.get(nodeName) === kubelet) reportReady(store, nodeName);
    });
  }

  private renewLease({ machine }: Kubelet): void {
    if (minorOf(machine.version) < LEASES_SINCE) return;
    const name = nodeNameOf(machine);
    const renewTime = new Date(this.world.store.now()).toISOString().replace('Z', '000Z');
    this.world.store.table('leases').upsert({
      metadata: { name, namespace: 'kube-node-lease' },
      spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime },
    });
  }

  private beat(): void {
    for (const kubelet of this.world.kubelets.values()) this.renewLease(kubelet);
    this.world.loop.timeout('heartbeat', HEARTBEAT_MS, () => this.beat());
  }
}
