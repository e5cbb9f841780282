import { Backups } from '../etcd/backups.ts';
import { vmBucket } from '../session/bucket.ts';
import type { Session } from '../session/session.ts';
import { bootRecordOf, type Located } from '../cluster/masters.ts';

/** In the bucket that the masters restore from, if they can. Otherwise with the state. */
export function backupsOf(session: Session, [master]: Located[]): Backups {
  const record = master && bootRecordOf(master.vm);
  return new Backups(record ? vmBucket(session, record) : session.store);
}
