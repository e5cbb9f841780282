import { type Command, Option } from 'commander';
import { clusterCommand, examples, flags } from '../flags.ts';
import type { EtcdFlags } from './etcd.ts';
import type { RemoveFlags } from './remove.ts';

const etcdActions = () => import('./etcd.ts');

export function masterCommands(program: Command): void {
  clusterCommand(program, 'remove', flags.context(), flags.drainTimeout(), flags.waive(), flags.yes())
    .description('take a node, master or etcd host out safely, and delete its VM')
    .argument('<vm>', 'its name in Compute Engine')
    .addHelpText(
      'after',
      examples(
        'kuberoll remove kubernetes-minion-group-x7k2',
        'kuberoll remove kubernetes-master-002 && kuberoll up',
      ),
    )
    .action(async (vm: string, given: RemoveFlags) => (await import('./remove.ts')).removeCommand(vm, given));

  const etcd = program
    .command('etcd')
    .description('look at, back up and restore etcd')
    .addHelpText(
      'after',
      examples(
        'kuberoll etcd members',
        'kuberoll etcd snapshot',
        'kuberoll etcd restore 20260314-091500-7f3a',
      ),
    );

  clusterCommand(etcd, 'members', flags.context())
    .description('show each member, and whether it can be counted on')
    .addHelpText('after', examples('kuberoll etcd members', 'kuberoll etcd members --json'))
    .action(async (given: EtcdFlags) => (await etcdActions()).membersCommand(given));

  clusterCommand(
    etcd,
    'snapshot',
    flags.waive(),
    flags.context(),
    new Option('--out <file>', 'copy the snapshot to this new file too'),
  )
    .description('take a verified backup, and delete those beyond etcd.keep')
    .addHelpText('after', examples('kuberoll etcd snapshot', 'kuberoll etcd snapshot --out etcd.db'))
    .action(async (given: EtcdFlags) => (await etcdActions()).snapshotCommand(given));

  clusterCommand(etcd, 'backups', flags.context())
    .description('list the backups that can be restored')
    .addHelpText('after', examples('kuberoll etcd backups'))
    .action(async (given: EtcdFlags) => (await etcdActions()).backupsCommand(given));

  const rollback = new Option(
    '--rollback',
    'also take the masters back to what they were before the last upgrade',
  );
  clusterCommand(etcd, 'restore', flags.context(), rollback, flags.bootTimeout(), flags.waive(), flags.yes())
    .description('take etcd back to a backup; works with the API server down')
    .argument('[backup]', "a backup's name, `latest`, or a snapshot file", 'latest')
    .addHelpText(
      'after',
      examples('kuberoll etcd restore 20260314-091500-7f3a', 'kuberoll etcd restore ./etcd.db'),
    )
    .action(async (backup: string, given: EtcdFlags) => (await etcdActions()).restoreCommand(backup, given));
}
