import { artifactCommands } from './artifacts/commands.ts';
import { clusterCommands } from './cluster/commands.ts';
import { completionCommands } from './completion.ts';
import { examples } from './flags.ts';
import { masterCommands } from './masters/commands.ts';
import { metadataCommands } from './metadata/commands.ts';
import { createProgram } from './program.ts';
import { rollCommands } from './roll/commands.ts';
import { sandboxCommands } from './sandbox/commands.ts';

const program = createProgram(
  'kuberoll',
  'Create and upgrade self-managed Kubernetes clusters on Google Compute Engine.',
).addHelpText(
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

await program.parseAsync();
