import { by, memoize } from '../core/collections.ts';
import { KuberollError, orFailure, unless } from '../core/errors.ts';
import type { KubeReader } from '../kube/client.ts';
import type { Workload } from '../kube/pods.ts';
import type { Condition, ObjectMeta } from '../kube/types.ts';
import { inWords } from './replicas.ts';

interface Controller {
  metadata: ObjectMeta;
  spec?: { replicas?: number };
  status?: { conditions?: Condition[] };
}

/** What a workload's own object says. */
export interface Wish {
  /** Absent if its kind has no such field, or the user may not read it. */
  replicas?: number;
  /** Why it cannot make a pod, as when a quota or a webhook refuses. */
  reason?: string;
}

/** Reads controllers of any kind, custom resources included. */
export class Controllers {
  readonly #resources = memoize((root: string) =>
    unless(
      ['not-found', 'kube-forbidden'],
      this.kube.get<{ resources?: { name: string; kind: string }[] }>(root),
    ),
  );

  constructor(private readonly kube: KubeReader) {}

  async wishOf({ apiVersion, kind, id }: Workload): Promise<Wish> {
    const [namespace, name] = id.split('/');
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const resource = (await this.#resources(root))?.resources?.find(
      (one) => one.kind === kind && !one.name.includes('/'),
    );
    if (!resource) return {};
    const found = await orFailure(
      this.kube.find<Controller>(`${root}/namespaces/${namespace}/${resource.name}/${name}`),
    );
    if (found instanceof KuberollError) return {};
    if (!found || found.metadata.deletionTimestamp) return { replicas: 0 };
    const failure = found.status?.conditions?.find(
      ({ type, status }) => type === 'ReplicaFailure' && status === 'True',
    );
    return { replicas: found.spec?.replicas, reason: inWords(failure) };
  }

  /** A failed readiness probe or mount shows only in an Event. `id` is `namespace/name`. */
  async lastWarning(id: string): Promise<string | undefined> {
    const [namespace, name] = id.split('/');
    const events = await orFailure(
      this.kube.list<{ reason?: string; message?: string; lastTimestamp?: string }>(
        `/api/v1/namespaces/${namespace}/events`,
        { fieldSelector: `involvedObject.name=${name},type=Warning` },
      ),
    );
    if (events instanceof KuberollError) return undefined;
    return inWords(events.sort(by(({ lastTimestamp }) => lastTimestamp ?? '')).at(-1));
  }
}
