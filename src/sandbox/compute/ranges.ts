/** IPv4 addresses from `first` up to, but not including, `end`. */
export interface Range {
  first: number;
  end: number;
}

/** An address or a CIDR block; nothing if it is malformed or has host bits set. */
export function parseRange(text: string): Range | undefined {
  const match = /^(\d+)\.(\d+)\.(\d+)\.(\d+)(?:\/(\d+))?$/.exec(text);
  if (!match) return undefined;
  const octets = match.slice(1, 5).map(Number);
  const first = octets.reduce((sum, octet) => sum * 256 + octet);
  const size = 2 ** (32 - Number(match[5] ?? 32));
  const isValid = octets.every((octet) => octet < 256) && size >= 1 && first % size === 0;
  return isValid ? { first, end: first + size } : undefined;
}

/** For text that is known to be valid. */
export const rangeOf = (text: string): Range => parseRange(text) ?? { first: 0, end: 0 };

export const formatAddress = (address: number) =>
  [24, 16, 8, 0].map((by) => (address >>> by) & 255).join('.');

export const overlap = (a: Range, b: Range) => a.first < b.end && b.first < a.end;

export const contains = (outer: Range, inner: Range) => outer.first <= inner.first && inner.end <= outer.end;

/** Who holds which addresses of one range. A reserved address is held by its reservation and by its user. */
export class Pool {
  private readonly addresses = new Map<number, Set<string>>();
  private readonly blocks = new Map<Range, string>();
  private cursor = 0;

  constructor(readonly range: Range) {}

  holders(wanted: Range): string[] {
    const holders: string[] = [];
    for (const [block, holder] of this.blocks) if (overlap(block, wanted)) holders.push(holder);
    if (wanted.end - wanted.first === 1) return [...holders, ...(this.addresses.get(wanted.first) ?? [])];
    for (const [address, held] of this.addresses) {
      if (wanted.first <= address && address < wanted.end) holders.push(...held);
    }
    return holders;
  }

  /** Returns a function that lets go. */
  hold(range: Range, holder: string): () => void {
    if (range.end - range.first > 1) {
      this.blocks.set(range, holder);
      return () => void this.blocks.delete(range);
    }
    const holders = this.addresses.get(range.first) ?? new Set();
    this.addresses.set(range.first, holders.add(holder));
    return () => void holders.delete(holder);
  }

  /** Goes round the range, so that a VM made again does not get its old address back. */
  findFree(size: number): Range | undefined {
    const start = Math.ceil(this.range.first / size) * size;
    const count = Math.floor((this.range.end - start) / size);
    for (let tried = 0; tried < count; tried++) {
      const first = start + ((this.cursor + tried) % count) * size;
      if (this.holders({ first, end: first + size }).length > 0) continue;
      this.cursor += tried + 1;
      return { first, end: first + size };
    }
    return undefined;
  }
}
