import type { Acceptor } from '../network.ts';
import type { Traffic } from '../traffic.ts';
import { Endpoint } from './endpoint.ts';
import { Ensemble, type Member } from './ensemble.ts';
import { gatewayApi } from './gateway.ts';
import {
  attributesOf,
  isPlain,
  peerUrlOf,
  type Arrival,
  type Host,
  type Outcome,
  type Restore,
} from './host.ts';
import { contentsOf, snapshotOf } from './snapshot.ts';

/** What etcd holds, and who wants to know when its members change. */
export interface Keyspace {
  revision: () => number;
  dump: () => unknown;
  load: (contents: unknown) => void;
  membersChanged: () => void;
}

interface Boot {
  host: Host;
  tls: { ca: string; cert: string; key: string };
  member?: Member;
  gateway?: Endpoint;
  outcome?: Outcome;
  isReported?: boolean;
}

interface Disk {
  member: Member;
  /** On a copy that has not been booted yet: what etcd held when it was made. */
  contents?: unknown;
}

/** Ties etcd's members to VMs and their disks. */
export class Hosts {
  ensemble: Ensemble;
  private restoreId?: string;
  private readonly disks = new Map<string, Disk>();
  private readonly boots = new Map<string, Boot>();
  private isAdvancing = false;

  constructor(
    private readonly traffic: Traffic,
    private readonly keyspace: Keyspace,
  ) {
    this.ensemble = this.newEnsemble();
  }

  /** The member that is running on a VM. One that is removed from the cluster exits. */
  memberOn(vm: string): Member | undefined {
    const member = this.boots.get(vm)?.member;
    return member?.isRunning ? member : undefined;
  }

  start(host: Host, tls: Boot['tls']): void {
    this.boots.set(host.name, { host, tls });
    this.advance();
  }

  stop(vm: string): void {
    const member = this.memberOn(vm);
    this.boots.get(vm)?.gateway?.hangUp();
    this.boots.delete(vm);
    if (member) this.ensemble.setRunning(member, false);
  }

  copyDisk(from: string, to: string): void {
    const disk = this.disks.get(from);
    if (disk) this.disks.set(to, { member: disk.member, contents: disk.contents ?? this.keyspace.dump() });
  }

  snapshot(): Buffer {
    return snapshotOf(this.keyspace.dump());
  }

  listener(vm: string, isLocal: boolean): Acceptor | undefined {
    const boot = this.boots.get(vm);
    if (!boot || (boot.host.isKubeUp && !isLocal)) return undefined;
    return (socket) => (boot.member?.isRunning ? boot.gateway?.accept(socket) : socket.destroy());
  }

  private newEnsemble(): Ensemble {
    return new Ensemble(this.keyspace.revision, () => this.advance());
  }

  /** Any change of membership may let a waiting host in, or end a running one. */
  private advance(): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    // A host that founds the cluster lets in those that were passed over before it.
    for (const boot of [...this.boots.values(), ...this.boots.values()]) boot.outcome ??= this.arrive(boot);
    this.isAdvancing = false;
    for (const boot of this.boots.values()) this.conclude(boot);
    this.keyspace.membersChanged();
  }

  private conclude(boot: Boot): void {
    const { host, member, outcome, isReported } = boot;
    // Not at once: the member that removes itself still answers that request.
    if (member && !member.isRunning) setImmediate(() => boot.gateway?.hangUp());
    if (isReported || !outcome || ('how' in outcome && !this.ensemble.serves(member))) return;
    boot.isReported = true;
    host.onOutcome?.(outcome);
  }

  private arrive(boot: Boot): Outcome | undefined {
    const { host } = boot;
    const kept = this.disks.get(host.dataDisk);
    if (host.restore) return this.restore(boot, host.restore);
    if (kept && this.ensemble.members.includes(kept.member)) return this.rejoin(boot, kept);
    if (this.ensemble.members.length === 0 && host.mayFound !== false)
      return this.run(boot, this.ensemble.enrol(peerUrlOf(host)), 'founded');
    if (host.isAlone)
      return { failed: 'empty-disk', message: 'The data disk is empty, and there is no other member.' };
    return this.ensemble.leader && this.join(boot);
  }

  private rejoin(boot: Boot, { member, contents }: Disk): Outcome {
    // With peers, a member from an older copy of its disk catches up. Alone, it takes the cluster back in time.
    if (contents && this.ensemble.members.length === 1) this.keyspace.load(contents);
    return this.run(boot, member, 'rejoined');
  }

  private join(boot: Boot): Outcome | undefined {
    const { ensemble } = this;
    const peerUrl = peerUrlOf(boot.host);
    const listed = ensemble.members.find((member) => member.peerUrl === peerUrl);
    if (listed?.name)
      return {
        failed: 'member-exists',
        message: `The data disk is empty, but etcd has a member at ${peerUrl}.`,
      };
    if (!listed && ensemble.members.some((member) => member.isLearner || !member.isRunning)) return undefined;
    const member = listed ?? ensemble.add(peerUrl, true);
    const outcome = this.run(boot, member, 'joined');
    if (member.isLearner) ensemble.promote(member.id);
    return outcome;
  }

  private restore(boot: Boot, { id, snapshot, members }: Restore): Outcome {
    const contents = contentsOf(snapshot);
    if (!contents) return { failed: 'restore', message: 'etcd refused the snapshot. Nothing was changed.' };
    if (id !== this.restoreId) {
      // Members of the former cluster can no longer talk to those of the new one.
      for (const member of this.ensemble.members) member.isRunning = false;
      this.restoreId = id;
      this.ensemble = this.newEnsemble();
      for (const each of members) this.ensemble.enrol(peerUrlOf(each));
      this.keyspace.load(contents);
    }
    const member = this.ensemble.members.find(({ peerUrl }) => peerUrl === peerUrlOf(boot.host));
    return member
      ? this.run(boot, member, 'restored')
      : { failed: 'restore', message: 'This VM is not among the members.' };
  }

  private run(boot: Boot, member: Member, how: Arrival): Outcome {
    const { host, tls } = boot;
    const { ensemble } = this;
    Object.assign(member, attributesOf(host));
    this.disks.set(host.dataDisk, { member });
    const api = gatewayApi({ ensemble, member, snapshot: () => this.snapshot() });
    boot.member = member;
    boot.gateway = new Endpoint(this.traffic, api, isPlain(host) ? undefined : tls);
    ensemble.setRunning(member, true);
    return { how };
  }
}
