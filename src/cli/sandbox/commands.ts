import type { Command } from 'commander';
import { examples } from '../flags.ts';

export function sandboxCommands(program: Command): void {
  program
    .command('sandbox')
    .summary('serve a pretend project and cluster on this machine')
    .description(
      'Serve a pretend Google Cloud project and cluster on loopback. With a command, run it there and exit with its status; without, serve until interrupted.',
    )
    .argument('[command...]', 'a program to run with the variables that lead to the sandbox')
    .option('--scenario <file>', 'what the project holds, and what goes wrong (default: an empty project)')
    .option('--dir <dir>', 'where to write env, kubeconfig and the logs (default: a temporary folder)')
    .passThroughOptions()
    .addHelpText(
      'after',
      examples(
        "echo 'cluster: { madeBy: kube-up-2026 }' > scenario.yaml",
        'kuberoll sandbox --scenario scenario.yaml -- kuberoll status',
        'kuberoll sandbox --dir box     # then, in another shell: . box/env',
      ),
    )
    .action(async (command: string[], options: { scenario?: string; dir?: string }) => {
      await (await import('./sandbox.ts')).sandbox(command, options);
    });
}
