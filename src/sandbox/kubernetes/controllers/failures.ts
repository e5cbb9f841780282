import { directionOf, timestamp } from '../model/facts.ts';
import type { Pod } from '../model/objects.ts';
import type { Kubelet } from '../world.ts';

/** Why the pod's containers fail under this kubelet, if they do: `CrashLoopBackOff`, for one. */
export function failureOf(pod: Pod, { machine }: Kubelet): string | undefined {
  const version = directionOf(pod, 'fails-on') ?? machine.version;
  return version === machine.version ? directionOf(pod, 'fails') : undefined;
}

/** How often a pod's containers have failed under one kubelet, and the last time that they ran. */
export interface Crashes {
  count: number;
  startedAt: number;
  finishedAt: number;
  /** Absent until the back-off is over. */
  restartedAt?: number;
}

export const CRASH_LOOP = 'CrashLoopBackOff';

/** The kubelet's own: ten seconds, doubled at each crash, up to five minutes. */
export const backOffSeconds = (crashes: number) => Math.min(10 * 2 ** (crashes - 1), 300);

function lastStateOf(crashes?: Crashes) {
  const times = crashes && {
    startedAt: timestamp(crashes.startedAt),
    finishedAt: timestamp(crashes.finishedAt),
  };
  return { terminated: { exitCode: 1, reason: 'Error', ...times } };
}

export function restartedContainers({ spec }: Pod, crashes: Crashes, restartedAt: number) {
  return spec.containers.map(({ name, image }) => ({
    name,
    image,
    started: true,
    restartCount: crashes.count,
    state: { running: { startedAt: timestamp(restartedAt) } },
    lastState: lastStateOf(crashes),
  }));
}

/** Only a container that has run can crash. For any other reason, the pod is still Pending. */
export function failedStatus({ metadata, spec }: Pod, reason: string, crashes?: Crashes) {
  const hasRun = reason === CRASH_LOOP;
  const count = crashes?.count ?? 1;
  const containerStatuses = spec.containers.map(({ name, image }) => {
    const messages: Record<string, string> = {
      CrashLoopBackOff: `back-off ${backOffSeconds(count)}s restarting failed container=${name} pod=${metadata.name}_${metadata.namespace}(${metadata.uid})`,
      ImagePullBackOff: `Back-off pulling image "${image}"`,
    };
    return {
      name,
      image,
      ready: false,
      started: false,
      restartCount: hasRun ? count : 0,
      state: { waiting: { reason, message: messages[reason] } },
      lastState: hasRun ? lastStateOf(crashes) : {},
    };
  });
  return { phase: hasRun ? 'Running' : 'Pending', containerStatuses };
}
