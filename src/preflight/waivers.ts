import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';

/** The checks that a user may overrule. The rest describe what cannot work at all. */
const WAIVABLE = [
  'artifacts',
  'autoscaler',
  'bare-pods',
  'bucket-access',
  'budget-overlap',
  'capacity',
  'disruption-budget',
  'downgrade',
  'empty-dir',
  'etcd-access',
  'expiry',
  'foreign-group',
  'health',
  'local-volumes',
  'permissions',
  'quota',
  'version-skew',
];

export function assertWaivable(names: string[]): void {
  const unknown = names.find((name) => !WAIVABLE.includes(name));
  if (unknown === undefined) return;
  throw failure(
    'bad-waiver',
    `There is no check named ${JSON.stringify(unknown)} to waive.`,
    `The checks are ${listed(WAIVABLE, Infinity)}.`,
  );
}

/** A waived finding is still shown. One that could be waived says how. */
export function applyWaivers(findings: Finding[], waived: string[]): Finding[] {
  return findings.map((finding) => {
    const { severity, code, remedy } = finding;
    if (waived.includes(code)) return { ...finding, severity: 'notice', remedy: 'This check is waived.' };
    if (severity !== 'error' || !WAIVABLE.includes(code) || remedy?.includes('--waive')) return finding;
    return { ...finding, remedy: `${remedy ?? ''} To go on regardless: --waive ${code}.`.trim() };
  });
}
