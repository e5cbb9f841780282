import { SECOND } from '../../../core/duration.ts';
import type { Cluster } from '../../kubernetes/cluster.ts';
import { hashOf } from '../../release/files.ts';
import { storeObject } from '../../storage/objects.ts';
import { allowed } from '../../storage/state.ts';
import { type Guest, readScript } from '../guest.ts';
import type { BootRecord } from './record.ts';

const TICK = 30 * SECOND;

/** What the script under `kuberoll-backup` does, which the master's boot puts on a timer. */
export function scheduleBackups(guest: Guest, record: BootRecord, cluster: Cluster): void {
  if (!guest.machine.metadata['kuberoll-backup']) return;
  const script = readScript(guest, 'kuberoll-backup');
  const [seconds = NaN, keep = NaN] = ['BACKUP_SECONDS', 'BACKUPS_KEPT'].map((name) =>
    Number(new RegExp(`\\b${name}='?(\\d+)`).exec(script)?.[1]),
  );
  let cancel: () => void;
  const tick = () => {
    backUp(guest, record, cluster, seconds * SECOND, keep);
    cancel = guest.world.time.after(TICK, tick, { unref: true });
  };
  cancel = guest.world.time.after(SECOND, tick, { unref: true });
  guest.undo.push(() => cancel());
}

function backUp(
  { world, machine }: Guest,
  record: BootRecord,
  cluster: Cluster,
  everyMs: number,
  keep: number,
) {
  const { storage, time } = world;
  const bucket = storage.buckets.get(record.bucket);
  const named = (file: string) => `${record.prefix}/etcd/${file}`;
  const may = (verb: string) =>
    allowed(
      { storage, guest: machine.serviceAccount },
      `storage.objects.${verb}`,
      bucket,
      named('scheduled-index'),
    );
  const { leader } = cluster.etcd;
  if (!bucket || !machine.serviceAccount || leader?.name !== machine.name) return;
  if (!['get', 'create', 'delete'].every(may)) return;
  const read = (file: string) => bucket.objects.get(named(file))?.content.toString() ?? '';
  const write = (file: string, content: Buffer | string) =>
    storeObject(storage, bucket, { name: named(file), content: Buffer.from(content) });

  const index = read('scheduled-index').split('\n').filter(Boolean);
  const newest = Number(index.at(-1)?.split(' ')[1] ?? 0) * SECOND;
  if (Math.floor(time.now() / everyMs) <= Math.floor(newest / everyMs)) return;
  const takenAt = new Date(time.now()).toISOString();
  const name = `scheduled-${takenAt.slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}-0000`;
  const snapshot = cluster.snapshot();
  const etcd = { version: leader.version, bytes: snapshot.length, sha256: hashOf('sha256', snapshot) };
  const facts = {
    name,
    takenAt,
    reason: 'schedule',
    complete: true,
    kubernetesVersion: record.version,
    etcd,
  };
  write(`${name}.db`, snapshot);
  write(`${name}.json`, JSON.stringify({ format: 1, ...facts }));

  index.push(`${name} ${Math.floor(time.now() / SECOND)}`);
  const spent = index.slice(0, -keep).filter((line) => line.split(' ')[0] !== read('scheduled-hold'));
  for (const line of spent)
    for (const ending of ['json', 'db']) bucket.objects.delete(named(`${line.split(' ')[0]}.${ending}`));
  write('scheduled-index', `${index.filter((line) => !spent.includes(line)).join('\n')}\n`);
}
