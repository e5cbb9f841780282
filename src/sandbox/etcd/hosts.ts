import { Ensemble, EtcdError, type Member } from './ensemble.ts';

/** A VM that runs an etcd member. */
export interface Host {
  name: string;
  address: string;
  /** The member's identity lives on this disk. */
  dataDisk: string;
  etcdVersion: string;
  /** Whether it may start a cluster when there is none. */
  mayFound?: boolean;
}

export type Arrival = 'founded' | 'joined' | 'rejoined';

const peerUrlOf = ({ address }: Host) => `https://${address}:2380`;

/** Ties etcd's members to VMs and their disks. */
export class Hosts {
  readonly ensemble: Ensemble;
  private readonly disks = new Map<string, Member>();
  private readonly running = new Map<string, Member>();

  constructor(revision: () => number, changed: () => void) {
    this.ensemble = new Ensemble(revision, changed);
  }

  /** The member that is running on a VM. One that is removed from the cluster exits. */
  memberOn(vm: string): Member | undefined {
    const member = this.running.get(vm);
    return member?.isRunning ? member : undefined;
  }

  /** Starts the host's member, or throws an `EtcdError` if the cluster will not have it yet. */
  start(host: Host): Arrival {
    const { ensemble } = this;
    const kept = this.disks.get(host.dataDisk);
    if (kept && ensemble.members.includes(kept)) {
      this.run(host, kept);
      return 'rejoined';
    }
    if (ensemble.members.length === 0 && host.mayFound !== false) {
      this.run(host, ensemble.enrol(peerUrlOf(host)));
      return 'founded';
    }
    if (!ensemble.leader)
      throw new EtcdError(0, 'the data disk is empty, and there is no healthy member to join');
    const announced = ensemble.members.find((member) => member.peerUrl === peerUrlOf(host) && !member.name);
    const member = announced ?? ensemble.add(peerUrlOf(host), true);
    this.run(host, member);
    if (member.isLearner) ensemble.promote(member.id);
    return 'joined';
  }

  stop(vm: string): void {
    const member = this.memberOn(vm);
    this.running.delete(vm);
    if (member) this.ensemble.setRunning(member, false);
  }

  private run({ name, address, dataDisk, etcdVersion }: Host, member: Member): void {
    Object.assign(member, { name, clientUrl: `https://${address}:2379`, version: etcdVersion });
    this.disks.set(dataDisk, member);
    this.running.set(name, member);
    this.ensemble.setRunning(member, true);
  }
}
