import { lint, type LintOptions, type LintReport } from '../../lint/lint.ts';
import { EXIT } from '../host.ts';
import { printableJson } from '../printable.ts';
import { asAnnotations, asSarif } from './ci-formats.ts';
import { runOffline, showFindings } from './offline.ts';
import { stdinUntil } from './stdin.ts';
import { asTables, asText } from './text-format.ts';

const FORMATS = {
  text: asText,
  json: (report) => printableJson(report, 2),
  github: (report) => [...asTables(report), ...asAnnotations(report)].join('\n'),
  sarif: asSarif,
} satisfies Record<string, (report: LintReport) => string>;

export interface LintFlags extends LintOptions {
  format: keyof typeof FORMATS;
}

export function run(options: LintFlags): Promise<void> {
  return runOffline({ json: options.format === 'json' }, async (host) => {
    const report = await lint({ ...options, stdin: stdinUntil(host.signal) }, host);
    // With nothing measured there is no result, only the reason why.
    if (options.format === 'text' && !report.ok && report.entries.length === 0) {
      showFindings(host, report.findings);
    } else {
      host.print(FORMATS[options.format](report));
    }
    return report.ok ? EXIT.done : EXIT.failed;
  });
}
