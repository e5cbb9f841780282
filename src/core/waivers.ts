/** Whether a check is waived: as a whole, or with `CHECK=NAMESPACE/NAME` for an object that has one of these names. */
export function isWaived(waive: string[], check: string, names: string[] = []): boolean {
  return waive.includes(check) || names.some((name) => waive.includes(`${check}=${name}`));
}
