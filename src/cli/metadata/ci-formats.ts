import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Finding } from '../../core/findings.ts';
import { packageVersion } from '../../core/package.ts';
import type { LintReport } from '../../lint/lint.ts';
import { printable, printableJson } from '../printable.ts';

const fullText = ({ message, remedy }: Finding) =>
  (remedy ? [message, remedy] : [message]).map(printable).join('\n');

/** SARIF makes a link of `[text](url)`. */
const withoutLinks = (text: string) => (text.includes('](') ? text.replace(/[[\]\\]/g, '\\$&') : text);

/** GitHub Actions workflow commands, one a finding. */
export function asAnnotations({ findings }: LintReport): string[] {
  return findings.map((finding) => {
    const { severity, file, line, column: col, code: title } = finding;
    const properties = Object.entries({ file, line, col, title })
      .filter(([, value]) => value !== undefined)
      .map(
        ([name, value]) => `${name}=${printable(String(value).replace(/[%\r\n:,]/g, encodeURIComponent))}`,
      );
    return `::${severity} ${properties.join(',')}::${fullText(finding).replace(/[%\r\n]/g, encodeURIComponent)}`;
  });
}

/** SARIF 2.1.0, as code scanning takes it. */
export function asSarif({ findings }: LintReport): string {
  const rules = [...new Set(findings.map(({ code }) => code))].map((id) => ({ id }));
  const results = findings.map((finding) => ({
    ruleId: finding.code,
    level: finding.severity === 'notice' ? 'note' : finding.severity,
    message: { text: withoutLinks(fullText(finding)) },
    locations: [{ physicalLocation: locationOf(finding) }],
  }));
  const run = { tool: { driver: { name: 'kuberoll', version: packageVersion(), rules } }, results };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return printableJson(log, 2);
}

/** Code scanning rejects a result with no location, so one with no file of its own points at the cluster file. */
function locationOf({ file = 'cluster.yaml', line = 1, column }: Finding) {
  const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split('/').map(encodeURIComponent).join('/');
  return { artifactLocation: { uri }, region: { startLine: line, startColumn: column } };
}
