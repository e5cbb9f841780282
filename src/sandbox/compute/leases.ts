import { ApiError, invalid } from '../google/errors.ts';
import { contains, formatAddress, parseRange, Pool, rangeOf } from './ranges.ts';

/** A range that addresses are given out of. */
export interface Space {
  network: string;
  cidr: string;
  /** A primary range, whose first two and last two addresses are Google's. */
  primary: boolean;
}

// Set aside for test networks, so that no external address of the sandbox is anybody's.
export const INTERNET: Space = { network: 'internet', cidr: '198.18.0.0/15', primary: true };

export const isReservation = (holder: string) => holder.includes('/addresses/');

/** The addresses and alias ranges that resources hold. */
export class Leases {
  private readonly pools = new Map<string, Pool>();
  private readonly held = new Map<string, { space: Space; letGo: () => void }[]>();

  holders(space: Space, address: string): string[] {
    return this.pool(space).holders(rangeOf(address));
  }

  /** The first address of any free block with this prefix length. */
  take(space: Space, holder: string, prefixLength = 32): string {
    const range = this.pool(space).findFree(2 ** (32 - prefixLength));
    if (!range) throw new ApiError(400, 'ipSpaceExhausted', `IP space of '${space.cidr}' is exhausted.`);
    this.keep(holder, space, this.pool(space).hold(range, holder));
    return formatAddress(range.first);
  }

  /** A chosen address or block. It may be shared only between a reservation and its one user. */
  claim(space: Space, holder: string, wanted: string, field: string): string {
    const pool = this.pool(space);
    const range = parseRange(wanted);
    if (!range || !contains(pool.range, range)) throw invalid(field, wanted, `Must be within ${space.cidr}.`);
    if (pool.holders(range).some((other) => isReservation(other) === isReservation(holder))) {
      const message = `IP '${wanted}' is already being used by another resource.`;
      throw new ApiError(400, 'ipInUseByAnotherResource', message);
    }
    this.keep(holder, space, pool.hold(range, holder));
    return wanted;
  }

  /** All that it holds, or only that in one space. */
  release(holder: string, only?: Space): void {
    const leases = this.held.get(holder) ?? [];
    const kept = leases.filter(({ space }) => only && space !== only);
    for (const lease of leases) if (!kept.includes(lease)) lease.letGo();
    this.held.set(holder, kept);
  }

  private keep(holder: string, space: Space, letGo: () => void): void {
    this.held.set(holder, [...(this.held.get(holder) ?? []), { space, letGo }]);
  }

  private pool({ network, cidr, primary }: Space): Pool {
    const key = `${network} ${cidr}`;
    const { first, end } = rangeOf(cidr);
    const margin = primary ? 2 : 0;
    const pool = this.pools.get(key) ?? new Pool({ first: first + margin, end: end - margin });
    this.pools.set(key, pool);
    return pool;
  }
}
