import { randomBytes } from 'node:crypto';

export interface Member {
  /** 64 bits, in decimal: too large for a JavaScript number. */
  id: string;
  peerUrl: string;
  /** Known once the member has started. */
  name?: string;
  clientUrl?: string;
  version?: string;
  isLearner: boolean;
  isRunning: boolean;
  /** Where its log stopped, while it is behind the leader's. */
  stuckAt?: number;
}

/** A refusal in etcd's words, with its gRPC code. */
export class EtcdError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(`etcdserver: ${message}`);
  }
}

export const GRPC = {
  unknown: 2,
  invalidArgument: 3,
  notFound: 5,
  failedPrecondition: 9,
  unimplemented: 12,
  unavailable: 14,
};

/** How far behind a stalled member is at once: more than any client should put down to ordinary lag. */
const STALL_ENTRIES = 10_000;

const newId = () => String(randomBytes(8).readBigUInt64BE() | (1n << 60n));
const quorumOf = (voters: number) => Math.floor(voters / 2) + 1;

/** The membership and leadership of one etcd cluster, with the rules by which etcd lets them change. */
export class Ensemble {
  readonly id = newId();
  readonly members: Member[] = [];
  leader?: Member;
  term = 1;
  dbSize = 2 ** 21;
  /** Lies for the gateway to tell, to see whether its client checks. */
  readonly faults = new Set<'ignores-removal' | 'empty-list' | 'bad-snapshot'>();
  private entries = 0;

  constructor(
    /** How many writes the cluster's clients have made. */
    readonly revision: () => number,
    private readonly changed: () => void,
  ) {}

  get voters(): Member[] {
    return this.members.filter((member) => !member.isLearner);
  }

  get index(): number {
    return this.revision() + this.entries;
  }

  /** Whether a read through this member would succeed. */
  serves(member: Member | undefined): boolean {
    const isVoting = member?.isRunning === true && this.voters.includes(member);
    return isVoting && member.stuckAt === undefined && this.leader !== undefined;
  }

  /** A member of the initial cluster, which needs nobody's consent. */
  enrol(peerUrl: string, isLearner = false): Member {
    const member = { id: newId(), peerUrl, isLearner, isRunning: false };
    this.members.push(member);
    this.entries++;
    return member;
  }

  setRunning(member: Member, isRunning: boolean): void {
    member.isRunning = isRunning;
    this.elect();
  }

  add(peerUrl: string, isLearner: boolean): Member {
    if (!this.voters.every((voter) => voter.isRunning))
      throw new EtcdError(GRPC.unavailable, 'unhealthy cluster');
    if (this.members.some((member) => member.peerUrl === peerUrl))
      throw new EtcdError(GRPC.failedPrecondition, 'Peer URLs already exists');
    if (isLearner && this.members.some((member) => member.isLearner))
      throw new EtcdError(GRPC.failedPrecondition, 'too many learner members in cluster');
    const member = this.enrol(peerUrl, isLearner);
    this.elect();
    return member;
  }

  promote(id: string): void {
    const member = this.committed(id);
    if (!member.isLearner) throw new EtcdError(GRPC.failedPrecondition, 'can only promote a learner member');
    if (!member.isRunning || member.stuckAt !== undefined)
      throw new EtcdError(
        GRPC.failedPrecondition,
        'can only promote a learner member which is in sync with leader',
      );
    member.isLearner = false;
    this.entries++;
    this.elect();
  }

  remove(id: string): void {
    const target = this.voters.find((voter) => voter.id === id);
    if (target) this.checkRemoval(target);
    const member = this.committed(id);
    this.members.splice(this.members.indexOf(member), 1);
    this.entries++;
    this.setRunning(member, false);
  }

  /** False if the target is in no state to take over. */
  moveLeader(asked: Member, id: string): boolean {
    if (asked !== this.leader) throw new EtcdError(GRPC.failedPrecondition, 'not leader');
    const target = this.voters.find((voter) => voter.id === id);
    if (!target) throw new EtcdError(GRPC.failedPrecondition, 'bad leader transferee');
    if (!target.isRunning || target.stuckAt !== undefined) return false;
    if (target !== asked) this.crown(target);
    return true;
  }

  demandLeader(): void {
    if (!this.leader) throw new EtcdError(GRPC.unavailable, 'request timed out');
  }

  /** The member stops applying the log, even across a restart, until the returned function is called. */
  stall(name: string): () => void {
    const member = this.members.find((each) => each.name === name);
    if (!member) throw new Error(`etcd has no member named ${name}.`);
    member.stuckAt = this.index;
    this.entries += STALL_ENTRIES;
    return () => {
      member.stuckAt = undefined;
      this.elect();
    };
  }

  private checkRemoval(target: Member): void {
    const others = this.voters.filter((voter) => voter !== target);
    if (others.filter((voter) => voter.name).length < quorumOf(others.length))
      throw new EtcdError(GRPC.unknown, 're-configuration failed due to not enough started members');
    if (target.isRunning && others.filter((voter) => voter.isRunning).length < quorumOf(others.length))
      throw new EtcdError(GRPC.unavailable, 'unhealthy cluster');
  }

  /** The member that a change is about. A change is a write, so it needs a leader. */
  private committed(id: string): Member {
    this.demandLeader();
    const member = this.members.find((each) => each.id === id);
    if (!member) throw new EtcdError(GRPC.notFound, 'member not found');
    return member;
  }

  private elect(): void {
    const running = this.voters.filter((voter) => voter.isRunning);
    if (running.length < quorumOf(this.voters.length)) this.leader = undefined;
    else if (!this.leader?.isRunning) this.crown(running.find((voter) => voter.stuckAt === undefined));
    this.changed();
  }

  private crown(member: Member | undefined): void {
    this.leader = member;
    this.term++;
    this.entries++;
  }
}
