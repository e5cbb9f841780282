import { unlessEmpty } from '../google/api.ts';
import { ApiError } from '../google/errors.ts';
import { view } from './collections.ts';
import { nameOf, scopeOf } from './links.ts';
import { pageOf } from './paging.ts';
import { isSet } from './rules.ts';
import type { Request } from './state.ts';
import { kindName } from './store.ts';
import type { Kind, Resource } from './types.ts';

function page({ compute, query }: Request, kind: Kind, resources: Resource[]) {
  const views = resources.map((resource) => view(compute, kind, resource));
  const newestFirst = query.get('orderBy') === 'creationTimestamp desc';
  return pageOf(views, query, ({ selfLink, id }) =>
    newestFirst ? String(9n * 10n ** 18n - BigInt(id)) : selfLink,
  );
}

export function list(request: Request, kind: Kind): object {
  const { items, nextPageToken } = page(request, kind, request.compute.store.all(kind, request.scope));
  const selfLink = `${request.scope}/${kind}`;
  return { kind: `${kindName(kind)}List`, selfLink, items: unlessEmpty(items), nextPageToken };
}

export const unreachable = (zone: string) =>
  new ApiError(503, 'backendError', `The service is currently unavailable in zone '${zone}'.`);

const ZONAL: Kind[] = ['autoscalers', 'disks', 'instanceGroupManagers', 'instanceGroups', 'instances'];

/**
 * Every scope is on every page, with a warning in place of the list where it has nothing. A zone that does not
 * answer fails the whole request, unless that asks for partial success.
 */
export function aggregatedList(request: Request, kind: Kind): object {
  const { store, settings } = request.compute;
  const home = request.scope.replace(/\/aggregated$/, '');
  const down = ZONAL.includes(kind) ? [...settings.outages] : [];
  if (down[0] && !isSet(request.query, 'returnPartialSuccess')) throw unreachable(down[0]);
  const scopes = [{ selfLink: store.global }, ...store.all('regions'), ...store.all('zones')]
    .map(({ selfLink }) => selfLink.replace(store.home, home))
    .filter((scope) => !down.includes(nameOf(scope)));
  const reachable = store.all(kind).filter(({ selfLink }) => scopes.includes(scopeOf(selfLink)));
  const { items, nextPageToken } = page(request, kind, reachable);
  const entries = scopes.map((scope) => {
    const name = scope.slice(home.length + 1);
    const here = items.filter(({ selfLink }) => scopeOf(selfLink) === scope);
    const message = `There are no results for scope '${name}' on this page.`;
    const warning = { code: 'NO_RESULTS_ON_PAGE', message, data: [{ key: 'scope', value: name }] };
    return [name, here.length > 0 ? { [kind]: here } : { warning }] as const;
  });
  return {
    kind: `${kindName(kind)}AggregatedList`,
    items: Object.fromEntries(entries),
    unreachables: unlessEmpty(down.map((zone) => `${home}/zones/${zone}`)),
    nextPageToken,
  };
}
