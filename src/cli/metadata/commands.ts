import { type Command, Option } from 'commander';
import type { MinifyOptions } from '../../lint/minify.ts';
import type { RenderOptions } from '../../lint/render.ts';
import { collect, examples, flags } from '../flags.ts';
import type { LintFlags } from './lint.ts';

export function metadataCommands(program: Command): void {
  const name = program.name();
  program
    .command('lint')
    .summary('check metadata for size, syntax and secrets')
    .description(
      'Check metadata offline. A FILE is a startup script, or what `gcloud … describe` or `terraform show -json` ' +
        'printed; - is stdin. All KEY=FILE pairs form one set. With no file, checks every role of cluster.yaml.',
    )
    .argument('[file|key=file...]')
    .option('--minify', 'measure what kuberoll would send, not the files as they are')
    .option('--metadata <key=value,...>', 'values given in place, as for gcloud', collect)
    .option('--metadata-from-file <key=file,...>', 'values from files, as for gcloud', collect)
    .addOption(flags.limit())
    .addOption(flags.config())
    .addOption(
      new Option('--format <format>', 'how to report')
        .choices(['text', 'json', 'github', 'sarif'])
        .default('text'),
    )
    .addOption(flags.json().implies({ format: 'json' }))
    .option('--strict', 'fail on warnings too')
    .addHelpText(
      'after',
      examples(
        `${name} lint startup.sh`,
        `${name} lint --minify startup-script=boot.sh user-data=cloud.yaml`,
        `terraform show -json plan.out | ${name} lint --limit 262144 -`,
      ),
    )
    .action(async (inputs: string[], options: LintFlags) =>
      (await import('./lint.ts')).run({ ...options, inputs }),
    );

  program
    .command('minify')
    .summary('print a shell script without its comments and blanks')
    .description(
      'Print a bash or sh script, smaller and with the same behaviour. Reads stdin if no file is named.',
    )
    .argument('[file]')
    .option('--fit', 'also pack it where that is needed to meet the limit, or fail')
    .option('--key <key>', 'the metadata key that it is for (default: startup-script)')
    .addOption(flags.limit())
    .addOption(flags.config())
    .option('--json', "print an object of strings, as Terraform's external data source expects")
    .addHelpText(
      'after',
      examples(`${name} minify startup.sh > startup.min.sh`, `${name} minify --fit < startup.sh`),
    )
    .action(async (file: string | undefined, options: MinifyOptions) =>
      (await import('./minify.ts')).run({ ...options, file }),
    );

  program
    .command('render')
    .summary("write each role's metadata to files")
    .description(
      "Write each role's metadata as DIR/<role>/<key>. Values that only a live cluster knows are marked STAND-IN.",
    )
    .requiredOption('--out <dir>', 'the folder to write into')
    .addOption(flags.limit())
    .addOption(flags.config())
    .addOption(flags.json())
    .addHelpText('after', examples(`${name} render --out rendered`))
    .action(async (options: RenderOptions) => (await import('./render.ts')).run(options));
}
