import { directionOf } from '../model/facts.ts';
import type { Pod } from '../model/objects.ts';
import type { Kubelet } from '../world.ts';

/** Why the pod's containers fail under this kubelet, if they do: `CrashLoopBackOff`, for one. */
export function failureOf(pod: Pod, { machine }: Kubelet): string | undefined {
  const version = directionOf(pod, 'fails-on') ?? machine.version;
  return version === machine.version ? directionOf(pod, 'fails') : undefined;
}

/** Only a container that has run can crash. For any other reason, the pod is still Pending. */
export function failedStatus({ metadata, spec }: Pod, reason: string) {
  const hasRun = reason === 'CrashLoopBackOff';
  const containerStatuses = spec.containers.map(({ name, image }) => {
    const messages: Record<string, string> = {
      CrashLoopBackOff: `back-off 10s restarting failed container=${name} pod=${metadata.name}_${metadata.namespace}(${metadata.uid})`,
      ImagePullBackOff: `Back-off pulling image "${image}"`,
    };
    return {
      name,
      image,
      ready: false,
      started: false,
      restartCount: Number(hasRun),
      state: { waiting: { reason, message: messages[reason] } },
      lastState: hasRun ? { terminated: { exitCode: 1, reason: 'Error' } } : {},
    };
  });
  return { phase: hasRun ? 'Running' : 'Pending', containerStatuses };
}
