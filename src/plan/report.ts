import { refuseOnErrors } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';

/** Refuses with all the findings if one is an error, and otherwise shows them. */
export function report({ emit }: Runtime, findings: Finding[]): void {
  refuseOnErrors(findings);
  for (const finding of findings) emit({ kind: 'finding', finding });
}
