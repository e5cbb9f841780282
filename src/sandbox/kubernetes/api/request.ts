import { load } from 'js-yaml';
import type { Call } from '../../http.ts';
import { type Attempt, refusalOf } from '../controllers/admission.ts';
import type { Ledger } from '../ledger.ts';
import { isRecord, type Json } from '../model/merge.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Table } from '../model/table.ts';
import type { World } from '../world.ts';
import { toDialect } from './dialect.ts';
import type { Resource } from './resources.ts';
import { Failure, noSuchPath, notFound } from './status.ts';

export interface Target {
  resource: Resource;
  namespace?: string;
  name?: string;
  subresource?: string;
}

/** A call for a resource, to a server of version `minor`. */
export interface Request extends Target {
  call: Call;
  query: URLSearchParams;
  minor: number;
  table: Table;
  world: World;
  ledger: Ledger;
}

const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+))?\/([a-z]+)(?:\/([^/]+))?(?:\/([a-z]+))?$/;

export function targetOf(path: string, served: Resource[]): Target {
  const [, core, groupVersion, namespace, plural, name, subresource] = PATH.exec(path) ?? [];
  const resource = served.find((each) => each.name === plural && each.apiVersion === (core ?? groupVersion));
  if (!resource || (resource.namespaced ? name && !namespace : namespace)) throw noSuchPath();
  return { resource, namespace, name: name?.replaceAll(/%3A/gi, ':'), subresource };
}

export function existing({ table, resource, name = '', namespace }: Request): KubeObject {
  const object = table.get(name, namespace);
  if (!object) throw notFound(resource.name, name);
  return object;
}

export function admit({ world }: Request, attempt: Attempt): void {
  const refusal = refusalOf(world.store, attempt);
  if (refusal) throw new Failure(refusal.code, refusal.message, refusal.reason);
}

/** The object as this server shows it on its own. In a list, it has no kind. */
export function shown({ resource, minor }: Request, object: KubeObject): KubeObject & Json {
  return { kind: resource.kind, apiVersion: resource.apiVersion, ...toDialect(object, resource, minor) };
}

export const mediaTypeOf = ({ headers }: Call): string =>
  headers['content-type']?.split(';')[0]?.trim() ?? '';

export function unsupportedMediaType(call: Call): Failure {
  return new Failure(415, `the body of the request was in an unknown format: "${mediaTypeOf(call)}"`);
}

export function parsedBody(call: Call): unknown {
  try {
    const text = call.body.toString();
    return mediaTypeOf(call).endsWith('yaml') ? load(text) : JSON.parse(text);
  } catch {
    throw new Failure(400, 'the body of the request could not be parsed');
  }
}

export function objectBody(call: Call): Json {
  if (!['', 'application/json', 'application/yaml'].includes(mediaTypeOf(call)))
    throw unsupportedMediaType(call);
  const body = parsedBody(call);
  if (!isRecord(body)) throw new Failure(400, 'the body of the request is not an object');
  return body;
}

const DRY_RUN_SINCE = 13;

/** An older server does not know the option, and goes ahead. */
export function isDryRun({ query, minor }: Request, options: { dryRun?: string[] } = {}): boolean {
  return minor >= DRY_RUN_SINCE && (query.has('dryRun') || Boolean(options.dryRun?.length));
}
