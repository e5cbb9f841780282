import type { Api, Call, Reply } from '../../http.ts';
import type { Ledger } from '../ledger.ts';
import { minorOf } from '../machine.ts';
import type { World } from '../world.ts';
import { ANONYMOUS, unauthorized, type Access, type User } from './access.ts';
import { remove } from './delete.ts';
import { discoveryOf } from './discovery.ts';
import { evict } from './eviction.ts';
import type { Lists } from './list.ts';
import { Metrics } from './metrics.ts';
import { patch } from './patch.ts';
import { existing, objectBody, shown, targetOf, type Request } from './request.ts';
import { resourcesAt } from './resources.ts';
import { Failure, noSuchPath } from './status.ts';
import { watch } from './watch.ts';
import { create, replace } from './write.ts';

/** What all of a cluster's API servers share. */
export interface Backend {
  world: World;
  ledger: Ledger;
  access: Access;
  lists: Lists;
}

const ANONYMOUS_SINCE = 6;
const READYZ_SINCE = 16;
const WRITE_VERBS: Record<string, string> = {
  POST: 'create',
  PUT: 'update',
  PATCH: 'patch',
  DELETE: 'delete',
};

function verbOf({ call, name, query }: Request): string {
  if (call.method !== 'GET') return WRITE_VERBS[call.method] ?? '';
  if (name) return 'get';
  return ['true', '1'].includes(query.get('watch') ?? '') ? 'watch' : 'list';
}

function review({ access }: Backend, user: User, call: Call): Reply {
  const body: { spec?: { resourceAttributes?: Record<string, string> } } = objectBody(call);
  const { verb = '', resource, subresource } = body.spec?.resourceAttributes ?? {};
  const allowed = access.allows(user, verb, [resource, subresource].filter(Boolean).join('/'));
  return { status: 201, body: { ...body, status: { allowed } } };
}

function serve(backend: Backend, user: User, request: Request): Reply {
  const { call, resource, name, subresource } = request;
  const verb = verbOf(request);
  const path = subresource ? `${resource.name}/${subresource}` : resource.name;
  if (resource.kind === 'SelfSubjectAccessReview' && user !== ANONYMOUS) return review(backend, user, call);
  backend.access.demand(user, verb, path);
  if (path === 'pods/eviction' && verb === 'create') return evict(request);
  if (subresource && subresource !== 'status') throw noSuchPath();

  if (verb === 'get') return { status: 200, body: shown(request, existing(request)) };
  if (verb === 'list') return backend.lists.answer(request);
  if (verb === 'watch') return watch(request);
  if (verb === 'create' && !name) return create(request, objectBody(call));
  if (verb === 'update' && name) return replace(request, objectBody(call));
  if (verb === 'patch' && name) return patch(request);
  if (verb === 'delete' && name && !subresource) return remove(request);
  throw new Failure(405, 'the server does not allow this method on the requested resource');
}

/** One API server. `hasEtcd` says whether it can reach a member that has a quorum. */
export function kubernetesApi(backend: Backend, version: string, hasEtcd: () => boolean): Api {
  const { world, ledger, access } = backend;
  const minor = minorOf(version);
  const [served, discovery] = [resourcesAt(minor), discoveryOf(version)];
  const probes = minor >= READYZ_SINCE ? ['/healthz', '/livez', '/readyz'] : ['/healthz'];
  const metrics = new Metrics();

  function route(call: Call): Reply {
    const path = call.url.pathname.replace(/\/$/, '');
    const user = access.identify(call);
    if (user === ANONYMOUS && minor < ANONYMOUS_SINCE) throw unauthorized();
    if (probes.includes(path))
      return hasEtcd() ? { status: 200, body: 'ok' } : { status: 500, body: '[-]etcd failed' };
    if (user === ANONYMOUS && path !== '/version') access.demand(user, 'get', path);
    if (discovery.has(path)) return { status: 200, body: discovery.get(path) };
    if (path === '/metrics') {
      access.demand(user, 'get', path);
      return { status: 200, body: metrics.text };
    }
    const target = targetOf(path, served);
    metrics.count(target.resource, target.subresource);
    if (!hasEtcd()) throw new Failure(500, 'etcdserver: request timed out', '');
    const table = world.store.table(target.resource.name);
    return serve(backend, user, {
      ...target,
      call,
      query: call.url.searchParams,
      minor,
      table,
      world,
      ledger,
    });
  }

  return {
    name: 'kubernetes',
    handle(call) {
      try {
        return route(call);
      } catch (error) {
        if (error instanceof Failure) return error.reply;
        throw error;
      }
    },
    refuse: (status, reason, message) => new Failure(status, message, reason).reply,
    mutates: ({ method, url }) =>
      method !== 'GET' &&
      !url.searchParams.has('dryRun') &&
      !url.pathname.endsWith('/selfsubjectaccessreviews'),
  };
}
