import { observe } from '../cluster/cluster.ts';
import { hostOf } from '../cluster/masters.ts';
import type { SpecOptions } from '../config/spec.ts';
import { byName } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Backup } from '../etcd/backups.ts';
import { membersOn } from '../etcd/match.ts';
import { hexId, isHealthy } from '../etcd/view.ts';
import { backupsOf } from '../masters/backup.ts';
import { openEtcd } from '../masters/etcd-access.ts';
import { openCluster } from '../run/open.ts';

export type EtcdOptions = Pick<SpecOptions, 'config' | 'state' | 'context'>;

export interface EtcdMember {
  /** As etcdctl shows it. */
  id: string;
  name: string;
  /** The master that holds it. */
  vm: string | null;
  peerUrls: string[];
  role: 'leader' | 'follower' | 'learner';
  version: string | null;
  healthy: boolean;
  problem?: string;
}

export interface EtcdMembers {
  /** Whether every member is healthy. */
  ok: boolean;
  clusterId: string;
  hasQuorum: boolean;
  members: EtcdMember[];
}

export async function etcdMembers(options: EtcdOptions, runtime: Runtime): Promise<EtcdMembers> {
  const cluster = observe(await openCluster('etcd members', options, runtime));
  const places = await cluster.masters();
  const view = await (await openEtcd(cluster, places)).observe();
  const members = view.members.map((member): EtcdMember => ({
    id: hexId(member.id),
    name: member.name,
    vm: places.map(hostOf).find((host) => membersOn(view, host).includes(member))?.name ?? null,
    peerUrls: member.peerUrls,
    role: member.isLeader ? 'leader' : member.isLearner ? 'learner' : 'follower',
    version: member.version ?? null,
    healthy: isHealthy(member),
    problem: member.trouble,
  }));
  return {
    ok: view.members.every(isHealthy),
    clusterId: hexId(view.clusterId),
    hasQuorum: view.members.some((member) => isHealthy(member) && !member.isLearner),
    members: members.sort(byName),
  };
}

/** Those that can be restored, oldest first. */
export async function etcdBackups(options: EtcdOptions, runtime: Runtime): Promise<Backup[]> {
  const cluster = observe(await openCluster('etcd backups', options, runtime));
  return (await backupsOf(cluster, await cluster.masters()).list()).filter(({ complete }) => complete);
}
