import { unlessEmpty } from '../google/api.ts';
import { badRequest, invalid, required } from '../google/errors.ts';
import { scopeOf } from './links.ts';
import { parseRange } from './ranges.ts';
import { checkName } from './rules.ts';
import type { Collection, Request } from './state.ts';
import { type Store } from './store.ts';
import type { Route, Router } from './types.ts';

export const routes = {
  insert({ compute: { store }, scope, body }) {
    const network = store.follow('networks', body.network, 'resource.network').selfLink;
    const { destRange = '', priority = 1000 } = body;
    if (!parseRange(destRange))
      throw invalid('resource.destRange', destRange, 'Must be a CIDR address range.');
    if (Object.keys(body).filter((key) => key.startsWith('nextHop')).length !== 1) {
      throw badRequest('A route has exactly one next hop.');
    }
    store.add('routes', scope, { ...body, network, destRange, priority });
  },
  uses: ({ name, network }) => (name.startsWith('default-route-') ? [] : [network]),
} satisfies Collection<Route>;

function checkedNats(store: Store, region: string, nats: Router['nats']): Router['nats'] {
  return unlessEmpty(nats)?.map((nat, index) => {
    const at = `resource.nats[${index}]`;
    checkName(nat.name, `${at}.name`);
    if (!nat.natIpAllocateOption) throw required(`${at}.natIpAllocateOption`);
    if (!nat.sourceSubnetworkIpRangesToNat) throw required(`${at}.sourceSubnetworkIpRangesToNat`);
    if ((nat.sourceSubnetworkIpRangesToNat === 'LIST_OF_SUBNETWORKS') !== Boolean(nat.subnetworks?.length)) {
      throw invalid(`${at}.subnetworks`, '', 'Must be given with LIST_OF_SUBNETWORKS, and only then.');
    }
    const listed = nat.subnetworks?.map((entry) => {
      const name = store.follow('subnetworks', entry.name, `${at}.subnetworks.name`).selfLink;
      if (scopeOf(name) !== region)
        throw invalid(`${at}.subnetworks.name`, name, "Must be in the router's region.");
      return { ...entry, name };
    });
    return { ...nat, subnetworks: listed };
  });
}

const MOST_ROUTERS = 5;

export const routers: Collection<Router> = {
  insert({ compute: { store }, scope, body }) {
    const network = store.follow('networks', body.network, 'resource.network').selfLink;
    if (store.all('routers', scope).filter((router) => router.network === network).length >= MOST_ROUTERS)
      throw badRequest(`A network can have at most ${MOST_ROUTERS} routers in a region.`);
    store.add('routers', scope, { ...body, network, nats: checkedNats(store, scope, body.nats) });
  },
  uses: ({ network, nats = [] }) => [
    network,
    ...nats.flatMap((nat) => nat.subnetworks?.map(({ name }) => name)),
  ],
  changes: {
    Patch({ compute, scope, body }: Request<Partial<Router>>, router) {
      if (body.nats !== undefined) router.nats = checkedNats(compute.store, scope, body.nats);
    },
  },
};
