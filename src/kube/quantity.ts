const SCALES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};

/** A quantity such as `250m` or `2Gi`, in thousandths, so that sums of CPU are exact. */
export function thousandths(quantity: string): number {
  const [, number, suffix = ''] = /^(.*?[\d.])([a-zA-Z]{1,2})?$/.exec(quantity) ?? [];
  return Math.round(Number(number) * (SCALES[suffix] ?? 1) * 1000);
}
