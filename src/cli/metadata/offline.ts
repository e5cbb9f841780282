import { setFlagsFromString } from 'node:v8';
import { Refusal } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import { type Host, inTerminal } from '../host.ts';
import { printable } from '../printable.ts';

/** No message of these commands has a line break of its own, so any that it holds came from a name. */
export const onOneLine = (finding: Finding): Finding => ({
  ...finding,
  message: printable(finding.message),
  remedy: finding.remedy && printable(finding.remedy),
});

export function showFindings(host: Host, findings: Finding[]): void {
  for (const finding of findings) host.emit({ kind: 'finding', finding: onOneLine(finding) });
}

/** Runs `lint`, `minify` or `render` in this process. */
export function runOffline(
  { json }: { json?: boolean },
  command: (host: Host) => Promise<number | void>,
): Promise<void> {
  tuneForShortRun();
  return inTerminal({ json, offline: true }, (host) =>
    command(host).catch((error: unknown) => {
      throw error instanceof Refusal ? new Refusal(error.findings.map(onOneLine)) : error;
    }),
  );
}

function tuneForShortRun(): void {
  // These flags are V8's own, and change between its versions.
  if (!process.versions.node.startsWith('20.')) return;
  // It would start to optimise the parser just as a run ends, which wastes a third of the CPU time.
  setFlagsFromString('--interrupt-budget=2000000');
  // It would compile each regular expression twice.
  setFlagsFromString('--no-regexp-tier-up');
}
