import { Command } from 'commander';
import { packageVersion } from '../core/package.ts';
import { guardOutput } from './output.ts';

/** What `kuberoll` and `kuberoll-lint` share, before their commands are added. */
export function createProgram(name: string, description: string): Command {
  guardOutput();
  return new Command(name)
    .description(description)
    .version(packageVersion())
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage and examples.');
}
