/** A member as it was seen at one moment. */
export interface Member {
  id: string;
  /** Its id, while it has not started. */
  name: string;
  peerUrls: string[];
  isLearner: boolean;
  isLeader: boolean;
  version?: string;
  /** Why it cannot be counted on. Completes "NAME …". */
  trouble?: string;
}

export interface EtcdView {
  clusterId: string;
  members: Member[];
}

export const isHealthy = (member: Member) => member.trouble === undefined;

/** As etcdctl shows it. */
export const hexId = (id: string) => BigInt(id).toString(16);
