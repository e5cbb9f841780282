import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import { hostOf, type Located, type Master } from '../cluster/masters.ts';
import { once } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import type { Etcd } from '../etcd/etcd.ts';
import { membersOn } from '../etcd/match.ts';
import type { EtcdView } from '../etcd/view.ts';
import type { Pod } from '../kube/types.ts';
import type { Reader } from '../session/session.ts';
import type { MasterRecord, Membership, UpgradeRecord } from '../state/masters.ts';
import { isUnfinished } from '../state/progress.ts';
import { ApiServer, type ApiState } from './api-server.ts';
import { forwardsPorts, openEtcd, openEventsEtcd, podOf } from './etcd-access.ts';

export interface ObservedMaster extends Master {
  api: ApiState;
}

export interface SeenEtcd {
  etcd: Etcd;
  view: EtcdView;
}

/** The masters as they stand, as much of them as answers, and what earlier runs left. */
export interface ControlPlane {
  masters: ObservedMaster[];
  /** Absent while no API server is ready. */
  kubernetes?: KubernetesView;
  record: MasterRecord;
  /** An upgrade or rollback that stopped half-way. */
  open?: UpgradeRecord;
  /** Each etcd that the masters use, or why it cannot be seen. */
  etcds: () => Promise<{ seen: SeenEtcd[]; trouble?: KuberollError }>;
}

export async function observeControlPlane(cluster: Cluster): Promise<ControlPlane> {
  const [places, record] = [await cluster.masters(), await cluster.masterRecord()];
  const masters = await pMap(places, async (master): Promise<ObservedMaster> => {
    const { instance } = master;
    if (instance?.status === 'RUNNING')
      return { ...master, api: await new ApiServer(cluster, master, places.length === 1).steadyState() };
    return { ...master, api: { trouble: instance ? `is on a VM that is ${instance.status}` : 'has no VM' } };
  });
  const kubernetes = masters.some(({ api }) => !api.trouble) ? await cluster.kubernetes() : undefined;
  if (!kubernetes && masters.length > 0) await cluster.assertOwnContext();
  const etcds = once(async () => {
    const seen = await orFailure(observeEtcds(cluster, masters, kubernetes !== undefined));
    if (!(seen instanceof KuberollError)) return { seen };
    if (seen.code === 'etcd-unreachable') return { seen: [], trouble: seen };
    throw seen;
  });
  const { upgrade } = record.content;
  return { masters, kubernetes, record, open: isUnfinished(upgrade) ? upgrade : undefined, etcds };
}

export function findEtcdPod(
  { kube }: Reader,
  master: Located,
  which: 'etcdPod' | 'eventsPod',
): Promise<Pod | undefined> {
  return kube.find<Pod>(`/api/v1/namespaces/kube-system/pods/${podOf(master, which)}`);
}

/** The main one first. `hasApi`: whether Kubernetes can be asked for a second. */
export async function observeEtcds(reader: Reader, masters: Located[], hasApi: boolean): Promise<SeenEtcd[]> {
  const [first] = masters;
  const etcds = [await openEtcd(reader, masters)];
  const mayHaveTwo = first && hasApi && masters.length > 1 && bootOf(first.vm).controlPlane?.eventsPod;
  // `etcd.endpoints` lead only to the main one.
  if (mayHaveTwo && forwardsPorts(masters) && (await findEtcdPod(reader, first, 'eventsPod')))
    etcds.push(await openEventsEtcd(reader, masters));
  return Promise.all(etcds.map(async (etcd) => ({ etcd, view: await etcd.observe() })));
}

export function membershipsOf(etcds: SeenEtcd[], master: Located): Membership[] {
  return etcds.flatMap(({ etcd, view }) =>
    membersOn(view, hostOf(master)).map(({ id }) => ({ etcd: etcd.name, clusterId: view.clusterId, id })),
  );
}
