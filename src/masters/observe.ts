import { X509Certificate } from 'node:crypto';
import { failure, hasCode, KuberollError } from '../core/errors.ts';
import type { Etcd } from '../etcd/etcd.ts';
import { membersOn } from '../etcd/match.ts';
import type { EtcdView } from '../etcd/view.ts';
import { nameOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import type { Pod } from '../kube/types.ts';
import { type ClusterView, observeCluster } from '../cluster/kubernetes.ts';
import type { Session } from '../session/session.ts';
import { ApiServer, type ApiState, authorityOf } from './api-server.ts';
import { eventsPodOf, openEtcd, openEventsEtcd } from './etcd-access.ts';
import { bootOf, hostOf, type Located } from '../cluster/masters.ts';
import type { Membership } from '../state/masters.ts';

export interface Master extends Located {
  name: string;
  /** Absent while it is between deletion and creation. */
  instance?: Instance;
  api: ApiState;
}

export interface SeenEtcd {
  etcd: Etcd;
  view: EtcdView;
}

/** The control plane, as much of it as answers. */
export interface ControlPlane {
  masters: Master[];
  /** Absent while no API server is ready. */
  cluster?: ClusterView;
}

/** `places` are the masters' VMs, and the saved bodies of those that are gone. */
export async function observeControlPlane(
  session: Session,
  places: Located[],
  instances: Instance[],
): Promise<ControlPlane> {
  const masters = await Promise.all(
    places.map(async (place): Promise<Master> => {
      const name = nameOf(place.path);
      const instance = instances.find((candidate) => candidate.name === name);
      const trouble = instance ? `is on a VM that is ${instance.status}` : 'has no VM';
      const api =
        instance?.status === 'RUNNING'
          ? await new ApiServer(session, place, places.length === 1).steadyState()
          : { trouble };
      return { ...place, name, instance, api };
    }),
  );
  const cluster = masters.some(({ api }) => !api.trouble) ? await observeCluster(session) : undefined;
  await assertOwnContext(session, masters, cluster);
  return { masters, cluster };
}

/** Through another cluster's context, its health would be taken for ours. */
async function assertOwnContext(session: Session, masters: Master[], cluster?: ClusterView): Promise<void> {
  const [first] = masters;
  if (!first || masters.some(({ path }) => cluster?.nodes.of(path)?.spec?.providerID)) return;
  const [{ context, tls }, authority] = await Promise.all([
    session.kube.access(),
    authorityOf(session, first),
  ]);
  // A context that verifies nothing has just been verified against this authority.
  if (!authority || tls.rejectUnauthorized === false || trusts(String(tls.ca ?? ''), authority)) return;
  const { project, name } = session.spec;
  throw failure(
    'wrong-context',
    `Kubeconfig context "${context}" is not this cluster's: it does not trust the authority of ${first.name}.`,
    `Pass --context, or run \`kubectl config use-context ${project}_${name}\`.`,
  );
}

function trusts(bundle: string, authority: string): boolean {
  return bundle.replace(/\s/g, '').includes(new X509Certificate(authority).raw.toString('base64'));
}

export function findSystemPod({ kube }: Session, name: string): Promise<Pod | undefined> {
  return kube.find<Pod>(`/api/v1/namespaces/kube-system/pods/${name}`);
}

/** Each etcd that the masters use, the main one first. `hasApi`: whether Kubernetes can be asked for a second. */
export async function observeEtcds(
  session: Session,
  masters: Located[],
  hasApi: boolean,
): Promise<SeenEtcd[]> {
  const [first] = masters;
  const etcds = [await openEtcd(session, masters)];
  const mayHaveTwo = first && hasApi && masters.length > 1 && bootOf(first.vm) === 'kube-env';
  if (mayHaveTwo && (await findSystemPod(session, eventsPodOf(first))))
    etcds.push(openEventsEtcd(session, masters));
  return Promise.all(etcds.map(async (etcd) => ({ etcd, view: await etcd.observe() })));
}

/** The same, or why etcd cannot be seen. */
export function tryEtcds(
  session: Session,
  { masters, cluster }: ControlPlane,
): Promise<SeenEtcd[] | KuberollError> {
  return observeEtcds(session, masters, cluster !== undefined).catch((error: unknown) => {
    if (error instanceof KuberollError && hasCode(error, 'etcd-unreachable')) return error;
    throw error;
  });
}

export function membershipsOf(etcds: SeenEtcd[], master: Located): Membership[] {
  return etcds.flatMap(({ etcd, view }) =>
    membersOn(view, hostOf(master)).map(({ id }) => ({ etcd: etcd.name, clusterId: view.clusterId, id })),
  );
}
