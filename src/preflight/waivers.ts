import { groupBy, unique } from '../core/collections.ts';
import type { Code } from '../core/codes.ts';
import type { Finding } from '../core/findings.ts';
import { isWaived } from '../core/waivers.ts';
import type { Reader } from '../session/session.ts';

export const waived = (finding: Finding): Finding => ({
  ...finding,
  severity: 'notice',
  remedy: 'This check is waived.',
});

/** One finding about all of `items` that are not waived, and a notice about those that are. */
export function findingsAbout<Item>(
  { spec }: Pick<Reader, 'spec'>,
  code: Code,
  items: Item[],
  namesOf: (item: Item) => string[],
  describe: (some: Item[]) => Finding,
): Finding[] {
  const parts = groupBy(items, (item) => isWaived(spec.upgrade.waive, code, namesOf(item)));
  return [...parts].map(([isOverruled, some]) => {
    const finding = { ...describe(some), objects: unique(some.flatMap(namesOf)) };
    return isOverruled ? waived(finding) : finding;
  });
}

/** A finding that a waiver for any one of these names overrules. */
export function naming(reader: Pick<Reader, 'spec'>, names: string[], finding: Finding): Finding[] {
  return findingsAbout(
    reader,
    finding.code,
    [finding],
    () => names,
    () => finding,
  );
}
