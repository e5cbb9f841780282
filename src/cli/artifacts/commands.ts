import type { Command } from 'commander';
import { examples, flags } from '../flags.ts';
import type { ArtifactsFlags } from './artifacts.ts';

export function artifactCommands(program: Command): void {
  program
    .command('artifacts')
    .summary('list every image and download that the cluster needs')
    .description('List every image and download that the cluster needs, one a line. Offline, unless --check.')
    .argument('[version]', "default: the cluster file's, else the newest that kuberoll pins")
    .option('--check', 'ask the registry and the file mirror whether each is there')
    .addOption(flags.config())
    .addOption(flags.json())
    .addHelpText(
      'after',
      examples(
        'kuberoll artifacts v1.34.3',
        'kuberoll artifacts v1.34.3 --json   # with sources, for crane or skopeo',
        'kuberoll artifacts v1.34.3 --check',
      ),
    )
    .action(async (version: string | undefined, options: ArtifactsFlags) => {
      await (await import('./artifacts.ts')).run({ ...options, version });
    });
}
