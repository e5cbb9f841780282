import { Argument, type Command } from 'commander';
import { examples } from './flags.ts';

// Each shell hands the words so far back to kuberoll, and falls back on file names.
const SCRIPTS: Record<string, string> = {
  bash: `_kuberoll() {
  COMPREPLY=($(compgen -W "$(kuberoll __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}")" -- "$2"))
}
complete -o default -F _kuberoll kuberoll
`,
  zsh: `#compdef kuberoll
_kuberoll() {
  compadd -- \${(f)"$(kuberoll __complete -- "\${(@)words[2,CURRENT]}")"} || _files
}
compdef _kuberoll kuberoll
`,
  fish: `complete -c kuberoll -a '(kuberoll __complete -- (commandline -opc)[2..] (commandline -ct)"")'
`,
};

/** What may stand in place of the last word. */
function candidates(program: Command, words: string[]): string[] {
  const typed = words.slice(0, -1);
  const command = typed.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const awaiting = options.find(
    ({ long, short, required }) => required && typed.length > 0 && [long, short].includes(typed.at(-1)),
  );
  if (awaiting)
    return awaiting.argChoices ?? /<([a-z]+(?:\|[a-z]+)+)>/.exec(awaiting.flags)?.[1]?.split('|') ?? [];
  if (words.at(-1)?.startsWith('-')) return options.flatMap(({ long }) => long ?? []);
  return [
    ...help.visibleCommands(command).map((child) => child.name()),
    ...(command.registeredArguments[0]?.argChoices ?? []),
  ];
}

export function completionCommands(program: Command): void {
  program
    .command('completion')
    .description('print a completion script for your shell')
    .addArgument(new Argument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      examples('eval "$(kuberoll completion bash)"   # or zsh', 'kuberoll completion fish | source'),
    )
    .action((shell: string) => void process.stdout.write(SCRIPTS[shell] ?? ''));

  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action(
      (words: string[]) =>
        void process.stdout.write(
          candidates(program, words)
            .map((word) => `${word}\n`)
            .join(''),
        ),
    );
}
