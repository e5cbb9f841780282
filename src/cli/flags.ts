import { type Command, Option } from 'commander';

/** For a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Flags that several commands share. `config/spec.ts` checks their values. */
export const flags = {
  config: () => new Option('--config <file>', 'the cluster file (default: cluster.yaml, if there is one)'),
  limit: () => new Option('--limit <bytes>', 'most bytes in one metadata value (default: 32768)'),
  metadataFromFile: () =>
    new Option('--metadata-from-file <key=file,...>', 'set or replace these metadata keys').argParser(
      collect,
    ),
  state: () => new Option('--state <dir|gs://...>', 'where state is kept (default: a bucket of the project)'),
  context: () => new Option('--context <name>', 'the kubeconfig context (default: the current one)'),
  bootTimeout: () => new Option('--boot-timeout <duration>', 'how long a new VM may take (default: 15m)'),
  drainTimeout: () => new Option('--drain-timeout <duration>', 'how long a drain may take (default: 15m)'),
  strict: () => new Option('--strict', 'let a warning refuse, as an error does'),
  waive: () =>
    new Option(
      '--waive <check>',
      'go on despite this check, or CHECK=NAMESPACE/NAME; may be repeated',
    ).argParser(collect),
  chain: () => new Option('--chain', 'reach a version that is several minors away, step by step'),
  out: () => new Option('--out <file>', 'save the plan, for --plan'),
  plan: () => new Option('--plan <file>', 'do exactly what a saved plan says, or refuse'),
  detailedExitcode: () =>
    new Option('--detailed-exitcode', 'exit 0 with nothing to do, 2 with changes, 1 if refused'),
  yes: () => new Option('-y, --yes', 'ask no question (needed without a terminal)'),
  json: () => new Option('--json', 'machine output on stdout'),
};

/** A command about one cluster: its own flags, then those that all such commands share. */
export function clusterCommand(parent: Command, name: string, ...own: Option[]): Command {
  const all = [...own, flags.config(), flags.state(), flags.json()];
  return all.reduce((command, option) => command.addOption(option), parent.command(name));
}

/** Text for `addHelpText('after', …)`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
