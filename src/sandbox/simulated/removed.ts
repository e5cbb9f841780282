import { minorOf } from '../release/versions.ts';
import { BootFailure } from './guest.ts';

/** Some of what the real programs refuse: the first minor version that does, the setting, and their words. */
const REMOVED: [minor: number, setting: RegExp, complaint: string][] = [
  [31, /\bPersistentVolumeLabel\b/, 'enable-admission-plugins: unknown plugin'],
  [31, /--keep-terminated-pod-volumes\b/, 'unknown flag'],
  [33, /\bDisable(CloudProviders|KubeletCloudCredentialProviders)\b/, 'unrecognized feature gate'],
  [34, /\bPodDisruptionConditions\b/, 'unrecognized feature gate'],
  [34, /--register-schedulable\b/, 'unknown flag'],
  [35, /--pod-infra-container-image\b/, 'unknown flag'],
];

export function refuseRemoved(version: string, settings: (string | undefined)[]): void {
  for (const [minor, setting, complaint] of REMOVED) {
    const [found] = setting.exec(settings.join('\n')) ?? [];
    if (found && minorOf(version) >= minor) throw new BootFailure(`${complaint}: ${found}`);
  }
}
