import { when } from '../core/collections.ts';
import type { LiveMetadata } from '../gce/metadata.ts';
import { AUTOSCALER_KEY } from './kubeadm/features.ts';
import { isRenderedKey, RESERVE_KEY } from './kubeadm/metadata.ts';
import { type BootRecord, readBootRecord, RECORD_KEY } from './kubeadm/record.ts';

/** gcloud writes this on a VM that somebody logs in to. */
const LOGIN_KEYS = 'ssh-keys';

/** The keys that an earlier cluster file or command line gave, and that are not `given` any more. */
export function leftoverKeys(live: LiveMetadata, given: string[]): string[] {
  const { scalesFromZero } = readBootRecord(Object.fromEntries(live)) ?? {};
  const kept = [LOGIN_KEYS, RESERVE_KEY, ...when(scalesFromZero, AUTOSCALER_KEY), ...given];
  return [...live.keys()].filter((key) => !isRenderedKey(key) && !kept.includes(key));
}

/** The metadata with another record, from which the next rendering takes its facts. */
export const withRecord = (live: LiveMetadata, record: BootRecord): LiveMetadata =>
  new Map(live).set(RECORD_KEY, JSON.stringify(record));
