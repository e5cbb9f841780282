import type { Code } from '../core/codes.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { type Finding, warning } from '../core/findings.ts';

/** For a check that the run can do without: what keeps it from looking, such as a missing RBAC right, only warns. */
export async function orUnchecked(
  code: Code,
  what: string,
  findings: Promise<Finding[]>,
): Promise<Finding[]> {
  const outcome = await orFailure(findings);
  if (!(outcome instanceof KuberollError)) return outcome;
  return [
    warning(
      code,
      `${what} could not be checked. ${outcome.message}`,
      outcome.remedy ?? 'The run does not depend on it.',
    ),
  ];
}
