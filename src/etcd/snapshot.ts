import { createHash } from 'node:crypto';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import type { Etcd } from './etcd.ts';
import { isHealthy, type Member } from './view.ts';

const HASH_BYTES = 32;

export const sha256Of = (data: Buffer) => createHash('sha256').update(data).digest('hex');

/** `etcdutl snapshot status` accepts a wrong checksum. Only a restore objects, and by then it is too late. */
export function isWhole(snapshot: Buffer): boolean {
  const [data, hash] = [snapshot.subarray(0, -HASH_BYTES), snapshot.subarray(-HASH_BYTES)];
  return data.length > 0 && sha256Of(data) === hash.toString('hex');
}

export interface Snapshot {
  data: Buffer;
  member: Member;
}

/** From a member that is up to date if there is one. Without a quorum, any copy is better than none. */
export async function takeSnapshot(etcd: Etcd): Promise<Snapshot> {
  const { members } = await etcd.observe();
  const heard = members.filter((member) => member.version && !member.isLearner);
  const failures: string[] = [];
  for (const member of heard.some(isHealthy) ? heard.filter(isHealthy) : heard) {
    try {
      const data = await etcd.gatewayOf(member).snapshot();
      if (isWhole(data)) return { data, member };
      failures.push(`${member.name} sent one that does not match its checksum`);
    } catch (error) {
      if (!hasCode(error, 'unreachable', 'etcd-refused')) throw error;
      failures.push(`${member.name} ${messageOf(error)}`);
    }
  }
  throw failure(
    'bad-snapshot',
    `etcd gave no whole snapshot: ${failures.join('; ')}.`,
    'Nothing was replaced. Run the same command again, and look at `kuberoll etcd members` if this persists.',
  );
}
