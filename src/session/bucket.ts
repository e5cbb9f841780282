import type { ClusterFacts } from '../boot/kubeadm/record.ts';
import { regionOf } from '../gce/paths.ts';
import { BucketStore } from '../state/bucket.ts';
import { openStore } from '../state/open.ts';
import type { Session } from './session.ts';

/** The project's own bucket, where state is kept unless `state` says otherwise. */
function defaultBucket(session: Session): BucketStore {
  return openStore({ ...session.spec, state: undefined }, session.google, session) as BucketStore;
}

/**
 * Where the VMs find their authorities and mirror credentials: where `record` says, else with the
 * state. They cannot read a local folder, so such a cluster uses the default bucket too.
 */
export function vmBucket(session: Session, record?: Pick<ClusterFacts, 'bucket' | 'prefix'>): BucketStore {
  const { spec, store, google } = session;
  if (!record) return store instanceof BucketStore ? store : defaultBucket(session);
  const place = {
    project: spec.project,
    region: regionOf(spec.zone),
    bucket: record.bucket,
    folder: record.prefix,
  };
  return new BucketStore(place, google, session);
}
