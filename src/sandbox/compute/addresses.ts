import { unlessEmpty } from '../google/api.ts';
import { invalid } from '../google/errors.ts';
import { placementOf } from './interfaces.ts';
import { INTERNET, type Space } from './leases.ts';
import { scopeOf } from './links.ts';
import { checkQuota } from './quotas.ts';
import { inUse } from './rules.ts';
import type { Collection, Compute } from './state.ts';
import { newFingerprint } from './store.ts';
import type { Address } from './types.ts';

function usersOf({ store, leases }: Compute, address: Address): string[] {
  const { selfLink, subnetwork } = address;
  const space: Space = subnetwork
    ? placementOf(store, scopeOf(selfLink), { subnetwork }, 'address').space
    : INTERNET;
  return leases.holders(space, address.address).filter((holder) => holder !== selfLink);
}

export const addresses = {
  view(compute, address) {
    const users = unlessEmpty(usersOf(compute, address));
    return { ...address, users, status: users ? 'IN_USE' : 'RESERVED' };
  },
  insert({ compute, scope, body }) {
    const { store, leases } = compute;
    const { addressType = 'EXTERNAL', address: wanted } = body;
    const link = `${scope}/addresses/${body.name}`;
    const placement = addressType === 'INTERNAL' ? placementOf(store, scope, body, 'resource') : undefined;
    if (placement && !placement.subnetwork)
      throw invalid('resource.subnetwork', '', 'A legacy network has no reserved internal addresses.');
    if (!placement && body.subnetwork)
      throw invalid('resource.subnetwork', body.subnetwork, 'Only an internal address has one.');
    if (!placement) checkQuota(compute, scope, { STATIC_ADDRESSES: 1 });
    // An external address cannot be chosen, but one that a VM has can be made static.
    if (!placement && wanted && leases.holders(INTERNET, wanted).length === 0) {
      throw invalid('resource.address', wanted, 'Specified IP address is not allocated to the project.');
    }
    const space = placement?.space ?? INTERNET;
    store.add('addresses', scope, {
      ...(placement && { purpose: 'GCE_ENDPOINT' }),
      ...body,
      addressType,
      subnetwork: placement?.subnetwork?.selfLink,
      address: wanted ? leases.claim(space, link, wanted, 'resource.address') : leases.take(space, link),
      labelFingerprint: newFingerprint(),
    });
  },
  remove(compute, address) {
    // A forwarding rule keeps the address as an ephemeral one, which the cloud controller relies on.
    const user = usersOf(compute, address).find((link) => !link.includes('/forwardingRules/'));
    if (user) throw inUse(address.selfLink, user);
    compute.leases.release(address.selfLink);
    compute.store.remove('addresses', address.selfLink);
  },
  uses: ({ subnetwork }) => [subnetwork],
} satisfies Collection<Address>;
