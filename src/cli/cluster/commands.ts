import { type Command, InvalidArgumentError, Option } from 'commander';
import { clusterCommand, examples, flags } from '../flags.ts';
import { controls, pace } from '../roll/commands.ts';
import type { ApplyFlags } from './apply.ts';
import type { DownFlags } from './down.ts';
import type { KubeconfigFlags } from './kubeconfig.ts';
import type { UpFlags } from './up.ts';
import type { ValidateFlags } from './validate.ts';

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

const dryRun = () => new Option('--dry-run', 'show the plan and all that would stop it, and change nothing');
const newContext = () =>
  new Option('--context <name>', 'the kubeconfig context to write (default: PROJECT_NAME)');
const allowedNotReady = () =>
  new Option('--allowed-not-ready <n>', 'exit 2, not 1, with this many nodes not Ready').argParser(
    wholeNumber,
  );

export function clusterCommands(program: Command): void {
  const booting = [flags.metadataFromFile(), flags.limit(), flags.bootTimeout(), allowedNotReady()];
  clusterCommand(program, 'up', dryRun(), ...booting, newContext(), flags.waive(), flags.yes())
    .description('create a cluster; run again, it makes whatever is missing')
    .argument('[version]', 'default: that of cluster.yaml, else the newest that kuberoll pins')
    .addHelpText(
      'after',
      examples('kuberoll up --dry-run', 'kuberoll up v1.34.3', 'NUM_NODES=5 kuberoll up --yes'),
    )
    .action(async (version: string | undefined, given: UpFlags) =>
      (await import('./up.ts')).upCommand({ ...given, version }),
    );

  clusterCommand(
    program,
    'apply',
    dryRun(),
    flags.out(),
    flags.detailedExitcode(),
    flags.plan(),
    flags.chain(),
    flags.limit(),
    ...pace(),
    ...controls(),
    flags.strict(),
    allowedNotReady(),
    flags.context(),
    flags.yes(),
  )
    .description('make a cluster match its file: create, change, resize and roll')
    .option('--prune', 'delete the pools and add-ons that the file no longer names')
    .option('--allow-etcd-upgrade', 'let etcd change its minor version, which cannot be undone')
    .addHelpText(
      'after',
      examples('kuberoll apply --dry-run', 'kuberoll apply --config prod.yaml --prune --yes'),
    )
    .action(async (given: ApplyFlags) => (await import('./apply.ts')).applyCommand(given));

  clusterCommand(program, 'down', dryRun(), flags.waive(), flags.yes())
    .description('delete a cluster, and nothing else')
    .option('--delete-network', 'delete its network too, if nothing else is on it')
    .option('--no-delete-network', 'keep its network, even if kuberoll made it')
    .addHelpText('after', examples('kuberoll down --dry-run', 'kuberoll down --yes'))
    .action(async (given: DownFlags) => (await import('./down.ts')).downCommand(given));

  clusterCommand(program, 'validate', allowedNotReady())
    .description('judge a cluster: exit 0 if healthy, 2 if degraded, 1 if not')
    .option('--wait <duration>', 'how long to wait for it to become healthy (default: not at all)')
    .addOption(flags.context())
    .addHelpText('after', examples('kuberoll validate', 'kuberoll validate --wait 10m --allowed-not-ready 1'))
    .action(async (given: ValidateFlags) => (await import('./validate.ts')).validateCommand(given));

  clusterCommand(program, 'kubeconfig', newContext())
    .description('add a cluster to your kubeconfig, with a new admin certificate')
    .option('--print', 'print a kubeconfig of its own, and change no file')
    .option('--internal', 'use the address inside the VPC')
    .option('--valid-for <duration>', 'how long the certificate lasts (default: 365d)')
    .addHelpText(
      'after',
      examples(
        'PROJECT=my-project kuberoll kubeconfig',
        'kuberoll kubeconfig --print --valid-for 8h > ci.kubeconfig',
      ),
    )
    .action(async (given: KubeconfigFlags) => (await import('./kubeconfig.ts')).kubeconfigCommand(given));

  // What the scripts in cluster/ start.
  const script = (name: string, description: string) =>
    program.command(name, { hidden: true }).description(description);
  script('kube-up.sh', 'create a cluster from the kube-up variables, without a question')
    .argument('[version]', 'default: KUBE_VERSION, else as for `kuberoll up`')
    .action(async (version?: string) => (await import('./up.ts')).upScript(version));
  script('kube-down.sh', 'delete the cluster that the kube-up variables name, without a question').action(
    async () => (await import('./down.ts')).downScript(),
  );
  script('validate-cluster.sh', 'wait for a healthy cluster')
    .option('--wait <duration>', 'how long', '25m')
    .action(async (given: ValidateFlags) => (await import('./validate.ts')).validateScript(given));
}
