#!/usr/bin/env node
import { Command } from 'commander';
import { packageVersion } from '../core/package.ts';
import { artifactCommands } from './artifacts/commands.ts';
import { clusterCommands } from './cluster/commands.ts';
import { completionCommands } from './completion.ts';
import { examples } from './flags.ts';
import { masterCommands } from './masters/commands.ts';
import { metadataCommands } from './metadata/commands.ts';
import { rollCommands } from './roll/commands.ts';
import { sandboxCommands } from './sandbox/commands.ts';

const program = new Command('kuberoll')
  .description('Create and upgrade self-managed Kubernetes clusters on Google Compute Engine.')
  .version(packageVersion())
  .enablePositionalOptions()
  .showHelpAfterError('Add --help for usage and examples.')
  .addHelpText(
    'after',
    examples('kuberoll lint boot.sh', 'kuberoll plan v1.34.3', 'kuberoll upgrade v1.34.3'),
  );

metadataCommands(program.commandsGroup('Boot scripts (offline):'));
rollCommands(program.commandsGroup('Upgrades:'));
clusterCommands(program.commandsGroup('Clusters:'));
masterCommands(program);
artifactCommands(program);
sandboxCommands(program.commandsGroup('More:').helpCommand(true));
completionCommands(program);

// A closed pipe is no failure, and a terminal that hangs up must not cut the tidying short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

await program.parseAsync();
