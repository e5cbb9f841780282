import { examples } from '../flags.ts';
import { createProgram } from '../program.ts';
import { metadataCommands } from './commands.ts';

/** The entry point of the lint bundle. `name` is the command that the user typed. */
export async function main(name: string): Promise<void> {
  const program = createProgram(name, 'Check, minify and render Compute Engine boot scripts, offline.');
  program.addHelpText('after', examples(`${name} lint boot.sh`, `${name} minify boot.sh > boot.min.sh`));
  metadataCommands(program);
  await program.parseAsync();
}
