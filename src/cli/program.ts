import { Command } from 'commander';
import { packageVersion } from '../core/package.ts';

/** What `kuberoll` and `kuberoll-lint` share, before their commands are added. */
export function createProgram(name: string, description: string): Command {
  // A closed pipe is no failure, and a terminal that hangs up must not cut the tidying short.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
    });
  }
  return new Command(name)
    .description(description)
    .version(packageVersion())
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage and examples.');
}
