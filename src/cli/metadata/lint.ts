import { lint, type LintOptions, type LintReport } from '../../lint/lint.ts';
import { EXIT, inTerminal } from '../host.ts';
import { asAnnotations, asSarif } from './ci-formats.ts';
import { tuneForShortRun } from './short-run.ts';
import { stdinUntil } from './stdin.ts';
import { asTables, asText } from './text-format.ts';

const FORMATS = {
  text: asText,
  json: (report) => JSON.stringify(report, undefined, 2),
  github: (report) => [...asTables(report), ...asAnnotations(report)].join('\n'),
  sarif: asSarif,
} satisfies Record<string, (report: LintReport) => string>;

export interface LintFlags extends LintOptions {
  format: keyof typeof FORMATS;
}

export function run(options: LintFlags): Promise<void> {
  tuneForShortRun();
  return inTerminal({ json: options.format === 'json', offline: true }, async (host) => {
    const report = await lint({ ...options, stdin: stdinUntil(host.signal) }, host);
    // With nothing measured there is no result, only the reason why.
    if (options.format === 'text' && !report.ok && report.entries.length === 0) {
      for (const finding of report.findings) host.emit({ kind: 'finding', finding });
    } else {
      host.print(FORMATS[options.format](report));
    }
    return report.ok ? EXIT.done : EXIT.failed;
  });
}
