import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

// The shape of protos.json, the description of the API that Google's client ships.

export interface Field {
  type: string;
  rule?: 'repeated';
  keyType?: string;
  options?: Record<string, unknown>;
}

export interface Descriptor {
  fields?: Record<string, Field>;
  /** An enum's. */
  values?: Record<string, number>;
  nested?: Record<string, Descriptor>;
  /** A service's. */
  methods?: Record<string, { requestType: string; options: Record<string, string> }>;
}

export interface Route {
  /** Such as `RecreateInstances`. */
  method: string;
  segments: string[];
  /** The fields that may be given in the query. */
  query: Record<string, Field>;
  bodyType?: string;
}

let loaded: { types: Record<string, Descriptor>; routes: Map<string, Route[]> } | undefined;

function load() {
  const file = createRequire(import.meta.url).resolve('@google-cloud/compute/build/protos/protos.json');
  const root = JSON.parse(readFileSync(file, 'utf8')) as Descriptor;
  const path = ['google', 'cloud', 'compute', 'v1'];
  const types =
    path.reduce<Descriptor | undefined>((outer, name) => outer?.nested?.[name], root)?.nested ?? {};
  addLegacyHealthChecks(types);
  return { types, routes: indexRoutes(types) };
}

/** The API serves these, but the client leaves them out. Their methods are those of the other health checks. */
function addLegacyHealthChecks(types: Record<string, Descriptor>): void {
  const typed = (type: string, names: string[]) => names.map((name) => [name, { type }] as const);
  const fields = Object.fromEntries([
    ...typed('string', ['name', 'description', 'host', 'requestPath']),
    ...typed('int32', ['port', 'checkIntervalSec', 'timeoutSec', 'healthyThreshold', 'unhealthyThreshold']),
  ]);
  const like = (name: string) =>
    JSON.parse(
      JSON.stringify(types[name])
        .replaceAll('/global/healthChecks', '/global/httpHealthChecks')
        .replaceAll('InsertHealthCheckRequest', 'InsertHttpHealthCheckRequest')
        .replaceAll('"type":"HealthCheck"', '"type":"HttpHealthCheck"'),
    ) as Descriptor;
  Object.assign(types, {
    HttpHealthCheck: { fields },
    HttpHealthChecks: like('HealthChecks'),
    InsertHttpHealthCheckRequest: like('InsertHealthCheckRequest'),
  });
}

const camelCase = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

function indexRoutes(types: Record<string, Descriptor>): Map<string, Route[]> {
  const routes = new Map<string, Route[]>();
  const methods = Object.values(types).flatMap((service) => Object.entries(service.methods ?? {}));
  for (const [method, { requestType, options }] of methods) {
    const verb = ['get', 'post', 'put', 'patch', 'delete'].find(
      (name) => options[`(google.api.http).${name}`],
    );
    const segments = camelCase(options[`(google.api.http).${verb}`] ?? '').split('/');
    const bodyField = camelCase(options['(google.api.http).body'] ?? '');
    const { [bodyField]: body, ...others } = types[requestType]?.fields ?? {};
    const query = Object.fromEntries(
      Object.entries(others).filter(([name]) => !segments.includes(`{${name}}`)),
    );
    const key = `${verb?.toUpperCase()} ${segments.length}`;
    if (!routes.has(key)) routes.set(key, []);
    routes.get(key)?.push({ method, segments, query, bodyType: body?.type });
  }
  return routes;
}

export function descriptorOf(type: string): Descriptor | undefined {
  return (loaded ??= load()).types[type];
}

export function findRoute(verb: string, pathname: string): Route | undefined {
  const given = pathname.split('/');
  const isVariable = (segment: string) => segment.startsWith('{');
  const variables = (route: Route) => route.segments.filter(isVariable).length;
  return (loaded ??= load()).routes
    .get(`${verb} ${given.length}`)
    ?.filter(({ segments }) =>
      segments.every((part, at) => (isVariable(part) ? given[at] : part === given[at])),
    )
    .sort((a, b) => variables(a) - variables(b))[0];
}
