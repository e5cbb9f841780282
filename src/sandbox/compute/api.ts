import { googleApi, ok, readJson } from '../google/api.ts';
import { ApiError, invalid, notImplemented } from '../google/errors.ts';
import type { Api, Call } from '../http.ts';
import { announceBalancers } from './balancing.ts';
import { findImage, isImageProject } from './catalog.ts';
import { collectionOf, deleteResource, insertResource, isKind, setLabels, view } from './collections.ts';
import { findRoute } from './descriptors.ts';
import { pathOf, ROOT } from './links.ts';
import { aggregatedList, list, unreachable } from './lists.ts';
import { operate } from './operations.ts';
import { permissionFor } from './permissions.ts';
import { quotasOf } from './quotas.ts';
import { OF_A_HOST } from './shared-vpc.ts';
import type { Change, Compute, Request } from './state.ts';
import { notFound } from './store.ts';
import type { Given, Kind, Resource } from './types.ts';
import { validateBody, validateQuery } from './validate.ts';

const PATH =
  /^\/compute\/v1\/projects\/([^/]+)(?:\/(global|aggregated|(?:zones|regions)\/[^/]+(?=\/)))?(?:\/([^/]+))?(?:\/([^/]+))?/;

/** Some methods that only read are POSTs. */
const READING_POST = /\/(wait|list\w+|getHealth|testIamPermissions)$/;

/** Compute Engine's v1 API. Routes, parameters and bodies are held to the descriptors of Google's client. */
export function computeApi(compute: Compute): Api {
  const mutates = ({ method, url }: Call) => method !== 'GET' && !READING_POST.test(url.pathname);
  return googleApi('compute', async (call) => ok(await answer(compute, call)), mutates);
}

function answer(compute: Compute, call: Call): object | Promise<object> {
  const { pathname, searchParams: query } = call.url;
  const guest = compute.project.admit(call, 'compute.googleapis.com');
  const route = findRoute(call.method, pathname);
  if (!route)
    throw new ApiError(404, 'notFound', `The Compute API has no method at ${call.method} ${pathname}.`);
  validateQuery(route, query);
  const body = validateBody(route, readJson(call.body));

  const [, project = '', place, kind, name] = PATH.exec(pathname) ?? [];
  const request = {
    compute,
    guest,
    query,
    body,
    warnings: [],
    scope: scopeIn(compute, project, place, kind),
  };
  const owner = [compute.project, compute.host].find((one) => one?.isNamed(project));
  if (owner) {
    owner.demand(
      guest,
      permissionFor(kind ?? 'projects', route.method),
      pathname.replace('/compute/v1/', ''),
    );
  } else if (call.method !== 'GET') {
    throw new ApiError(403, 'forbidden', `The images of ${project} can only be read.`);
  }
  if (!kind) return viewProject(compute);
  if (route.method === 'GetFromFamily')
    return findImage(compute.store, ROOT + pathname.replace('/compute/v1/', ''));
  if (!isKind(kind)) throw notImplemented(kind);
  // An autoscaler is changed through its collection, and named in the query or the body.
  const named = name ?? query.get('autoscaler') ?? (body as Partial<Resource>).name;
  return dispatch(request, kind, route.method, linkTo(request, kind, named));
}

/** A path may give a resource's numeric id in place of its name, which cannot start with a digit. */
function linkTo({ compute, scope }: Request, kind: Kind, name = ''): string {
  const byId = /^\d+$/.test(name) ? compute.store.all(kind, scope).find(({ id }) => id === name) : undefined;
  return byId?.selfLink ?? `${scope}/${kind}/${name}`;
}

function scopeIn({ store, project, host, settings }: Compute, name: string, place?: string, kind = '') {
  if (kind === 'images' && isImageProject(store, name)) return `${ROOT}projects/${name}/global`;
  const isHost = host?.id === name;
  if (!isHost && !project.isNamed(name)) throw notFound(`${ROOT}projects/${name}`);
  if (isHost && !OF_A_HOST.includes(kind))
    throw notImplemented(`${kind || 'the project'} of a Shared VPC's host`);
  const [level, value = ''] = place?.split('/') ?? [];
  if ((level === 'zones' || level === 'regions') && !store.get(level, `${store.home}/${place}`)) {
    throw invalid(level.slice(0, -1), value, `Unknown ${level.slice(0, -1)}.`);
  }
  if (level === 'zones' && settings.outages.has(value)) throw unreachable(value);
  const home = isHost ? `${ROOT}projects/${name}` : store.home;
  return place ? `${home}/${place}` : home;
}

function dispatch(request: Request, kind: Kind, method: string, link: string): object | Promise<object> {
  const { compute } = request;
  const collection = collectionOf(kind);
  const target = () => compute.store.need(kind, link);
  if (method === 'List') return list(request, kind);
  if (method === 'AggregatedList') return aggregatedList(request, kind);
  if (method === 'Get') return view(compute, kind, target());
  const read = collection.reads?.[method];
  if (read) return read(request as Request<never>, target());

  const change = changeFor(request, kind, method, target);
  if (!change) throw notImplemented(`${method} on ${pathOf(link)}`);
  const type = method.replace(/^./, (letter) => letter.toLowerCase());
  return operate(request, type, { kind, link }, () =>
    Promise.resolve(change()).then(() => announceBalancers(compute)),
  );
}

function changeFor(
  request: Request,
  kind: Kind,
  method: string,
  target: () => Resource,
): (() => Change) | undefined {
  const collection = collectionOf(kind);
  if (!collection.insert) return undefined;
  if (method === 'Insert') return () => insertResource(kind, request as Request<Given<Resource>>);
  if (method === 'Delete') return () => deleteResource(request.compute, kind, target());
  const change = method === 'SetLabels' ? setLabels : collection.changes?.[method];
  return change && (() => change(request as Request<never>, target()));
}

function viewProject(compute: Compute): object {
  const { project, store } = compute;
  return {
    kind: 'compute#project',
    // Not the project's number, though it is often taken for it.
    id: '5550001112223334445',
    name: project.id,
    selfLink: store.home,
    defaultServiceAccount: project.defaultAccount,
    defaultNetworkTier: 'PREMIUM',
    commonInstanceMetadata: { kind: 'compute#metadata' },
    quotas: quotasOf(compute),
  };
}
