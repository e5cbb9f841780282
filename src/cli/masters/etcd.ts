import { etcdBackups, etcdMembers } from '../../commands/etcd-reports.ts';
import { restoreEtcd, type RestoreOptions } from '../../commands/etcd-restore.ts';
import { snapshotEtcd, type SnapshotOptions } from '../../commands/etcd-snapshot.ts';
import { counted, listed } from '../../core/words.ts';
import type { Backup } from '../../etcd/backups.ts';
import { EXIT, type HostOptions, inTerminal } from '../host.ts';
import { fold, table } from '../style.ts';

export type EtcdFlags = SnapshotOptions & Omit<RestoreOptions, 'backup'> & HostOptions;

const pretty = (value: object) => JSON.stringify(value, undefined, 2);

export function membersCommand(flags: EtcdFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await etcdMembers(flags, host);
    const { ok, hasQuorum, members } = result;
    const rows = members.map(({ id, name, peerUrls, role, version, healthy }) => [
      id,
      name,
      peerUrls.map((url) => url.replace(/^\w+:\/\/|:\d+$/g, '')).join(','),
      role,
      version ?? '-',
      healthy ? 'yes' : 'no',
    ]);
    const lines = [
      table([['ID', 'NAME', 'PEER', 'ROLE', 'VERSION', 'OK'], ...rows]),
      ...members.flatMap(({ name, problem }) => (problem ? fold(process.stdout, `${name} ${problem}.`) : [])),
      ...(hasQuorum
        ? []
        : ['etcd has no quorum. Start the members that are down, or see `kuberoll etcd restore`.']),
    ];
    host.print(flags.json ? pretty(result) : lines.join('\n'));
    return ok ? EXIT.done : hasQuorum ? EXIT.partial : EXIT.failed;
  });
}

function contentsOf({ etcd, disks }: Backup): string {
  const { length } = Object.keys(disks);
  return listed(
    [etcd && `etcd (${counted(etcd.bytes, 'byte')})`, length > 0 && counted(length, 'disk')].flatMap(
      (part) => part || [],
    ),
  );
}

export function snapshotCommand(flags: EtcdFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await snapshotEtcd(flags, host);
    const { backup, location, deleted } = result;
    const lines = [
      `Backup ${backup.name} holds ${contentsOf(backup)}, in ${location}.`,
      backup.etcd && `SHA-256: ${backup.etcd.sha256}`,
      deleted.length > 0 && `Deleted ${listed(deleted)}.`,
    ];
    host.print(flags.json ? pretty(result) : fold(process.stdout, lines.filter(Boolean).join('\n')));
  });
}

export function backupsCommand(flags: EtcdFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const backups = await etcdBackups(flags, host);
    const rows = backups.map((backup) => [
      backup.name,
      backup.reason,
      backup.kubernetesVersion ?? '-',
      contentsOf(backup),
    ]);
    const text =
      rows.length > 0
        ? table([['NAME', 'TAKEN BY', 'KUBERNETES', 'HOLDS'], ...rows])
        : 'There are no backups.';
    host.print(flags.json ? pretty({ backups }) : text);
  });
}

export function restoreCommand(backup: string, flags: EtcdFlags): Promise<void> {
  return inTerminal({ ...flags, streamsEvents: true }, async (host) => {
    const result = await restoreEtcd({ ...flags, backup }, host);
    const text = `Done: ${listed(result.masters)} came up from ${result.backup}.\nBackup ${result.kept} holds what that replaced.`;
    host.print(
      flags.json ? JSON.stringify({ kind: 'result', ok: true, ...result }) : fold(process.stdout, text),
    );
  });
}
