import { Pending } from '../core/wait.ts';
import { counted } from '../core/words.ts';
import type { KubeReader } from './client.ts';
import type { ObjectMeta } from './types.ts';

interface DaemonSet {
  metadata: ObjectMeta;
  status?: {
    observedGeneration?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
}

export const systemDaemonSet = (name: string) => `/apis/apps/v1/namespaces/kube-system/daemonsets/${name}`;

/** As `kubectl rollout status` judges a DaemonSet of kube-system. It must run on at least `least` nodes. */
export async function rolloutPending(
  kube: KubeReader,
  name: string,
  least = 0,
): Promise<Pending | undefined> {
  const found = await kube.find<DaemonSet>(systemDaemonSet(name));
  const {
    observedGeneration = 0,
    desiredNumberScheduled = 0,
    updatedNumberScheduled = 0,
    numberAvailable = 0,
  } = found?.status ?? {};
  const isObserved = observedGeneration >= (found?.metadata.generation ?? 0);
  const done = isObserved ? Math.min(updatedNumberScheduled, numberAvailable) : 0;
  const wanted = Math.max(desiredNumberScheduled, least);
  return done < wanted
    ? new Pending(`it is up to date and Ready on ${done} of ${counted(wanted, 'node')}`)
    : undefined;
}
