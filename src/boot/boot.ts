import { liveMetadata, metadataValue } from '../gce/metadata.ts';
import type { Metadata } from '../gce/types.ts';
import { versionInUrl } from '../release/location.ts';
import { customBoot } from './custom.ts';
import { kubeEnvBoot } from './kube-env/boot.ts';
import { readKubeEnv } from './kube-env/text.ts';
import { kubeadmBoot } from './kubeadm/boot.ts';
import { readBootRecord } from './kubeadm/record.ts';
import type { Boot } from './types.ts';

/** The only switch between the ways of booting. */
export function bootOf(vm: { metadata?: Metadata }): Boot {
  const live = liveMetadata(vm);
  const record = readBootRecord(Object.fromEntries(live));
  if (record) return kubeadmBoot(record, live);
  const url = variablesOf(vm).get('SERVER_BINARY_TAR_URL');
  return url === undefined ? customBoot(live) : kubeEnvBoot(live, versionInUrl(url));
}

/** The variables that the original scripts gave a VM, which are none for any other. */
export const variablesOf = (vm: { metadata?: Metadata }) => readKubeEnv(metadataValue(vm, 'kube-env') ?? '');
