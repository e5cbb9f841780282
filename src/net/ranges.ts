import { isIPv4 } from 'node:net';

// IPv4 ranges in CIDR form.

const numberOf = (address: string) =>
  address.split('.').reduce((value, part) => value * 256 + Number(part), 0);
const addressOf = (value: number) => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

export const prefixLength = (range: string) => Number(range.split('/')[1] ?? 32);
export const sizeOf = (range: string) => 2 ** (32 - prefixLength(range));
const firstOf = (range: string) => numberOf(range.split('/')[0] ?? '');

/** Its address must be its first: Compute Engine takes no other. */
export function isRange(text: string): boolean {
  const [, address = ''] = /^([\d.]+)\/(?:[12]?\d|3[012])$/.exec(text) ?? [];
  return isIPv4(address) && firstOf(text) % sizeOf(text) === 0;
}

export function overlap(a: string, b: string): boolean {
  return firstOf(a) < firstOf(b) + sizeOf(b) && firstOf(b) < firstOf(a) + sizeOf(a);
}

/** `preferred`, or the next range of its size in 10.0.0.0/9 that is clear of `taken`. Failing that, `preferred`. */
export function firstFree(preferred: string, taken: string[]): string {
  for (let first = firstOf(preferred); first < numberOf('10.128.0.0'); first += sizeOf(preferred)) {
    const candidate = `${addressOf(first)}/${prefixLength(preferred)}`;
    if (!taken.some((range) => overlap(range, candidate))) return candidate;
  }
  return preferred;
}
