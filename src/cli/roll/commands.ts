import { type Command, Option } from 'commander';
import { clusterCommand, collect, examples, flags } from '../flags.ts';
import type { RollFlags } from './options.ts';

const pool = () => new Option('--pool <name>', 'only this pool or group; may be repeated').argParser(collect);

export const pace = () => [
  new Option('--max-surge <n>', 'extra VMs at once, as a count or a percentage (default: 1)'),
  new Option('--max-unavailable <n>', 'nodes out at once, as a count or a percentage (default: 0)'),
  flags.drainTimeout(),
  flags.bootTimeout(),
  new Option(
    '--health-timeout <duration>',
    'how long DaemonSet pods and moved workloads may take (default: 10m)',
  ),
  new Option('--load-balancer-delay <duration>', 'how long load balancers get to drop a node (default: 20s)'),
  new Option('--on-blocked <stop|defer>', 'what a drain that cannot finish does to the run (default: stop)'),
  new Option('--do-not-evict <warn|wait>', 'for a pod annotated as not to be evicted (default: warn)'),
  flags.waive(),
];

export const controls = () => [
  new Option('--strategy <rolling|blue-green>', 'how the nodes are replaced (default: rolling)'),
  new Option('--soak <duration>', 'keep watching after the canary, and before blue-green deletes'),
  new Option('--pause-after <n>', 'pause once this many nodes, or this percentage, are replaced'),
  new Option('--max-duration <duration>', 'start no further machine after this long'),
  new Option('--on-failure <stop|rollback>', 'what a failed upgrade does next (default: stop)'),
];

const scope = () => [
  new Option('-M, --masters', 'only the masters'),
  new Option('-N, --nodes', 'only the nodes'),
];

const change = () => [
  ...scope(),
  new Option('-P, --templates', "only make the nodes' templates"),
  pool(),
  flags.metadataFromFile(),
  flags.limit(),
  new Option('--refresh-image', "move to the newest image of the image's family"),
  new Option('--to-group-template', 'roll onto the template that each group already names'),
  new Option('--allow-etcd-upgrade', 'let etcd change its minor version, which cannot be undone'),
  new Option('--renew-certificates', 'replace the masters even if nothing else differs'),
  new Option('--force', 'replace machines that are up to date, too'),
  flags.strict(),
  flags.chain(),
];

const VERSION = 'such as v1.34.3 or release/stable (default: that of cluster.yaml, else no change)';

export function rollCommands(program: Command): void {
  clusterCommand(program, 'plan', ...change(), ...pace(), ...controls(), flags.context())
    .addOption(flags.out())
    .addOption(flags.detailedExitcode())
    .description('show what an upgrade would do, and all that would stop it')
    .argument('[version]', VERSION)
    .addHelpText('after', examples('kuberoll plan v1.34.3', 'kuberoll plan -N --refresh-image --json'))
    .action(async (version: string | undefined, given: RollFlags) =>
      (await import('./plan.ts')).planCommand(version, given),
    );

  clusterCommand(program, 'upgrade', ...change(), ...pace(), ...controls(), flags.context(), flags.yes())
    .addOption(flags.plan())
    .description('plan, check, confirm and apply; run again, it resumes')
    .argument('[version]', VERSION)
    .addHelpText(
      'after',
      examples(
        'kuberoll upgrade v1.34.3',
        'kuberoll upgrade -M v1.34.3 --allow-etcd-upgrade',
        'kuberoll upgrade -N v1.34.3 --max-surge 25% --on-blocked defer --yes',
        'kuberoll upgrade -N v1.34.3 --pause-after 1 --soak 10m --on-failure rollback',
        'kuberoll upgrade -N --metadata-from-file startup-script=boot.sh',
        'kuberoll upgrade -N --pool batch --to-group-template',
      ),
    )
    .action(async (version: string | undefined, given: RollFlags) =>
      (await import('./upgrade.ts')).upgradeCommand(version, given),
    );

  clusterCommand(program, 'rollback', ...scope(), pool(), ...pace(), flags.context(), flags.yes())
    .description('undo the last upgrade, finished or not')
    .addHelpText('after', examples('kuberoll rollback', 'kuberoll rollback --max-unavailable 2 --yes'))
    .action(async (given: RollFlags) => (await import('./undo.ts')).undoCommand('rollback', given));

  clusterCommand(
    program,
    'abort',
    pool(),
    flags.drainTimeout(),
    flags.bootTimeout(),
    flags.waive(),
    flags.context(),
    flags.yes(),
  )
    .description('end a stopped upgrade where it stands, and clean up after it')
    .addHelpText('after', examples('kuberoll abort --yes'))
    .action(async (given: RollFlags) => (await import('./undo.ts')).undoCommand('abort', given));

  clusterCommand(program, 'unlock')
    .description("free a dead run's lock")
    .option('-y, --yes', 'break the lock even if its lease has not run out')
    .addHelpText('after', examples('kuberoll unlock', 'kuberoll unlock --yes'))
    .action(async (given: RollFlags) => (await import('./unlock.ts')).unlockCommand(given));

  clusterCommand(program, 'status', flags.context())
    .description('show each master and node')
    .addHelpText('after', examples('kuberoll status', "kuberoll status --json | jq '.nodes[].version'"))
    .action(async (given: RollFlags) => (await import('./status.ts')).statusCommand(given));

  clusterCommand(program, 'history')
    .description('list the runs that changed the cluster, and how each ended')
    .addHelpText('after', examples('kuberoll history', "kuberoll history --json | jq '.runs[0].outcome'"))
    .action(async (given: RollFlags) => (await import('./history.ts')).historyCommand(given));

  // What cluster/gce/upgrade.sh starts. It has the original's own grammar.
  program
    .command('upgrade.sh', { hidden: true })
    .helpOption(false)
    .allowUnknownOption()
    .argument('[args...]')
    .action(async (args: string[]) => (await import('./upgrade-sh.ts')).upgradeScript(args));
}
