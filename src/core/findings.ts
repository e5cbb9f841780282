import type { Code } from './codes.ts';

export interface Finding {
  severity: 'error' | 'warning' | 'notice';
  /** Stable. For a check, this is also its name for `--waive`. */
  code: Code;
  message: string;
  remedy?: string;
  /** The Kubernetes objects that it is about, as `--waive CHECK=NAMESPACE/NAME` takes them. */
  objects?: string[];
  file?: string;
  line?: number;
  column?: number;
}

export function errorsIn<T extends Finding>(findings: T[]): T[] {
  return findings.filter((finding) => finding.severity === 'error');
}

const ofSeverity =
  (severity: Finding['severity']) =>
  (code: Code, message: string, remedy: string): Finding => ({ severity, code, message, remedy });

export const error = ofSeverity('error');
export const warning = ofSeverity('warning');
export const notice = (code: Code, message: string, remedy?: string): Finding => ({
  severity: 'notice',
  code,
  message,
  ...(remedy && { remedy }),
});
