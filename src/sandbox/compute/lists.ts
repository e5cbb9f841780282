import { unlessEmpty } from '../google/api.ts';
import { view } from './collections.ts';
import { scopeOf } from './links.ts';
import { pageOf } from './paging.ts';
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

/** Every scope is on every page, with a warning in place of the list where it has nothing. */
export function aggregatedList(request: Request, kind: Kind): object {
  const { store } = request.compute;
  const { items, nextPageToken } = page(request, kind, store.all(kind));
  const scopes = [
    store.global,
    ...[...store.all('regions'), ...store.all('zones')].map(({ selfLink }) => selfLink),
  ];
  const entries = scopes.map((scope) => {
    const name = scope.slice(store.home.length + 1);
    const here = items.filter(({ selfLink }) => scopeOf(selfLink) === scope);
    const message = `There are no results for scope '${name}' on this page.`;
    const warning = { code: 'NO_RESULTS_ON_PAGE', message, data: [{ key: 'scope', value: name }] };
    return [name, here.length > 0 ? { [kind]: here } : { warning }] as const;
  });
  return { kind: `${kindName(kind)}AggregatedList`, items: Object.fromEntries(entries), nextPageToken };
}
