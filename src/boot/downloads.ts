import { artifactsOf, type BootRecord } from './kubeadm/record.ts';
import { unique } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import type { InstanceProperties } from '../gce/types.ts';
import type { Artifact } from '../release/artifacts/resolve.ts';
import { bootRecordOf } from '../cluster/masters.ts';
import { checkArtifacts, probeMirror } from './kubeadm/mirror.ts';
import type { Session } from '../session/session.ts';
import { checkTarballs, probeTarballs } from './kube-env/tarballs.ts';

// A new boot disk downloads everything again, so an old template or body needs its files as much as a new one.

/** A draft has proven all that our own scripts fetch, but of kube-env only what it named anew. */
export async function checkDownloads(
  session: Session,
  vm: InstanceProperties,
  { isDrafted = false } = {},
): Promise<Finding[]> {
  const record = bootRecordOf(vm);
  if (!record) return checkTarballs(session, vm);
  return isDrafted ? [] : checkArtifacts(session, fetchedBy(session, record), record);
}

/** What these VMs would fetch, and is known to be missing. To be out of reach from here is not that. */
export async function goneDownloads(session: Session, vms: InstanceProperties[]): Promise<string[]> {
  const records = vms.flatMap((vm) => bootRecordOf(vm) ?? []);
  const distinct = new Map(records.map((record) => [JSON.stringify(record), record]));
  const probes = [...distinct.values()].map((record) =>
    probeMirror(session, fetchedBy(session, record), record),
  );
  const probed = (await Promise.all([...probes, probeTarballs(session, vms)])).flat();
  return unique(probed.filter(({ status }) => status === 'missing').map(({ destination }) => destination));
}

/** Its checksums are written in, so their files are of no more use to it. */
function fetchedBy({ spec }: Session, record: BootRecord): Artifact[] {
  return artifactsOf(spec, record).filter(({ kind }) => kind !== 'checksum');
}
