import { etcdBackups, etcdMembers } from '../../commands/etcd-reports.ts';
import { restoreEtcd, type RestoreOptions, type RestoreResult } from '../../commands/etcd-restore.ts';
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
    const ok = !result.nodes?.notReady.length;
    host.print(
      flags.json
        ? JSON.stringify({ kind: 'result', ok, ...result })
        : fold(process.stdout, formatRestore(result)),
    );
    return ok ? EXIT.done : EXIT.partial;
  });
}

function formatRestore({ masters, backup, kept, nodes }: RestoreResult): string {
  const { restarted = [], deleted = [], notReady = [] } = nodes ?? {};
  const lines = [
    `${nodes && notReady.length === 0 ? 'Done: ' : ''}${listed(masters)} came up from ${backup}.`,
    restarted.length > 0 && `Restarted ${listed(restarted)}, which the backup did not know.`,
    deleted.length > 0 && `Deleted the Nodes of VMs that are gone: ${listed(deleted)}.`,
    notReady.length > 0 && `Not Ready: ${listed(notReady)}. See \`kuberoll validate\`.`,
    !nodes && 'The nodes were not checked.',
    `Backup ${kept} holds what that replaced.`,
  ];
  return lines.filter(Boolean).join('\n');
}
