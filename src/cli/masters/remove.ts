import { remove, type RemoveOptions } from '../../commands/remove.ts';
import { type HostOptions, inTerminal } from '../host.ts';
import { fold } from '../style.ts';

export type RemoveFlags = Omit<RemoveOptions, 'vm'> & HostOptions;

export function removeCommand(vm: string, flags: RemoveFlags): Promise<void> {
  return inTerminal({ ...flags, streamsEvents: true }, async (host) => {
    const result = await remove({ ...flags, vm }, host);
    const { changed, role, members, backup } = result;
    const lines = [
      changed ? `Done: ${vm} is gone.` : `Nothing to do: ${vm} has already been removed.`,
      changed && backup && `etcd no longer lists member ${members[0]}. Backup ${backup} was taken first.`,
      role === 'master' && '`kuberoll up` brings the count of masters back.',
    ];
    host.print(
      flags.json
        ? JSON.stringify({ kind: 'result', ok: true, ...result })
        : fold(process.stdout, lines.filter(Boolean).join('\n')),
    );
  });
}
