import { z } from 'zod';
import { bootOf } from '../boot/boot.ts';
import { type Cluster, observe } from '../cluster/cluster.ts';
import { uniqueBy } from '../core/collections.ts';
import { failure, KuberollError, orFailure, unless } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import { contextName } from '../infrastructure/kubeconfig.ts';
import type { ObjectMeta } from '../kube/types.ts';
import { type BucketHome, connectionTo, revise, type Session } from '../session/session.ts';
import type { BucketStore } from '../state/bucket.ts';
import { readDocument, writeDocument } from '../state/document.ts';
import { type Holder, holderSchema, LOCK } from '../state/lock.ts';
import { openStore } from '../state/open.ts';

/** What a place held when it was read. A write or a removal takes effect only if it still does. */
export interface Slot {
  holder?: Holder & { state: string };
  write(holder: Holder): Promise<unknown>;
  remove(): Promise<unknown>;
}

/** Somewhere that every run on a cluster can find, whatever its `--state`. It fails while it cannot be used. */
export type Place = (session: Session) => Promise<Slot>;

/** The bucket that the cluster's VMs boot from, if `up` made it. */
export async function homeOf(cluster: Cluster): Promise<BucketHome | undefined> {
  const find = async () => {
    const [master] = await cluster.masterVms();
    const vm = master ?? (await cluster.groups())[0]?.template.properties;
    return vm && bootOf(vm).record;
  };
  const home = await orFailure(find());
  return home instanceof KuberollError ? undefined : home;
}

type Bucket = (session: Session) => BucketStore;

/** The default state, and the VMs' bucket. Both answer while the API server is down or absent. */
export function bucketsOf(session: Session, home?: BucketHome): Bucket[] {
  const standard: Bucket = (now) =>
    openStore({ ...now.spec, state: undefined }, now.google, now) as BucketStore;
  const ofVms: Bucket[] = home ? [(now) => now.bucket(home)] : [];
  return uniqueBy([standard, ...ofVms], (open) => open(session).location);
}

/** The copy is an ordinary lock.json, so a run that keeps its state there meets it as its own lock. */
export function inBucket(open: Bucket): Place {
  let exists = false;
  return async (session) => {
    const store = open(session);
    exists ||= await store.exists();
    if (!exists) throw failure('not-found', `There is no bucket ${store.place.bucket}.`);
    const { content, generation } = await readDocument(store, LOCK);
    return {
      holder: content && { ...content, state: content.state ?? store.location },
      write: (holder) => writeDocument(store, LOCK, holder, generation),
      remove: () => store.delete(LOCK.name, generation),
    };
  };
}

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const NAME = 'kuberoll-lock';
const PATH = `${CONFIG_MAPS}/${NAME}`;

const copySchema = holderSchema.extend({ cluster: z.string(), state: z.string() });

interface ConfigMap {
  metadata: ObjectMeta;
  data?: { holder?: string };
}

/** The ConfigMap, through the session's own context, which is known to be this cluster's or is only read. */
export const inCluster: Place = async ({ kube, spec }) => {
  const found = await unless(['not-found'], kube.probe<ConfigMap>(PATH));
  const cluster = ownershipDescription(spec);
  const { data } = copySchema.safeParse(tryJson(found?.data?.holder ?? ''));
  const { uid, resourceVersion } = found?.metadata ?? {};
  return {
    holder: data?.cluster === cluster ? data : undefined,
    write: (holder) =>
      kube.once(found ? 'PUT' : 'POST', found ? PATH : CONFIG_MAPS, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: NAME, resourceVersion },
        data: { holder: JSON.stringify({ ...holder, cluster }) },
      }),
    remove: () =>
      kube.once('DELETE', PATH, { apiVersion: 'v1', kind: 'DeleteOptions', preconditions: { uid } }),
  };
};

/**
 * The same for a run that needs no Kubernetes. It must not log in to whichever context is current, so it
 * tries the cluster's own, and writes only once that is seen to lead to this cluster.
 */
export function inClusterByName(): Place {
  let proven: Session['connection'] | undefined;
  return async (session) => {
    // `up` writes the context in mid-run, so it is loaded again until it is proven.
    const connection = proven ?? connectionTo(session, contextName(session));
    const own = revise(session, { connection });
    const slot = await inCluster(own);
    return {
      ...slot,
      async write(holder) {
        if (!proven) await observe(own).kubernetes();
        proven = connection;
        return slot.write(holder);
      },
    };
  };
}
