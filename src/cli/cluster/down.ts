import { down, type DownOptions, type DownResult } from '../../commands/down.ts';
import { failure } from '../../core/errors.ts';
import { counted } from '../../core/words.ts';
import { type HostOptions, inTerminal } from '../host.ts';
import { changeTable } from './view.ts';

export type DownFlags = DownOptions & HostOptions;

export function downCommand(flags: DownFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const { KUBE_DELETE_NODES: nodes, KUBE_DELETE_NETWORK: network } = host.env;
    // Whoever sets this means to drop one master. To ignore it would cost them the cluster.
    if (nodes && nodes !== 'true') {
      throw failure(
        'bad-variable',
        `KUBE_DELETE_NODES is ${nodes}, but kuberoll deletes a cluster's nodes with it.`,
        'To take one master out, run `kuberoll remove VM`. Otherwise unset it.',
      );
    }
    const onPlan: DownOptions['onPlan'] = (changes) => {
      if (changes.length > 0 && !flags.json) host.print(changeTable(changes));
    };
    const deleteNetwork = flags.deleteNetwork ?? (network ? network === 'true' : undefined);
    const result = await down(
      { ...flags, deleteNetwork, onPlan },
      { ...host, script: flags.zoneOnly ? 'kube-down.sh' : undefined },
    );
    host.print(flags.json ? JSON.stringify({ ok: true, ...result }) : summary(result));
  });
}

/** `cluster/kube-down.sh`. Like the original, it does not ask. */
export const downScript = () => downCommand({ yes: true, zoneOnly: true });

function summary({ status, name, deleted, kept }: DownResult): string {
  if (deleted.length === 0) return `Cluster ${name} has nothing to delete.`;
  if (status === 'planned') return 'Nothing would stop this. Nothing was changed.';
  const done = `Deleted ${counted(deleted.length, 'resource')} of cluster ${name}.`;
  return kept.length > 0 ? `${done} What stays:\n${changeTable(kept)}` : done;
}
