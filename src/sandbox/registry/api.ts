import { randomUUID } from 'node:crypto';
import type { Api, Call, Reply } from '../http.ts';
import type { Catalog } from './catalog.ts';

export interface Login {
  /** `token` without a username is how public registries work: anyone gets a token, but must ask for one. */
  auth: 'none' | 'basic' | 'token';
  username?: string;
  password: string;
}

const CODES: Record<number, string> = {
  401: 'UNAUTHORIZED',
  403: 'DENIED',
  404: 'MANIFEST_UNKNOWN',
  429: 'TOOMANYREQUESTS',
};

function refuse(status: number, code: string | undefined, message: string): Reply {
  return { status, body: { errors: [{ code: code ?? CODES[status] ?? 'UNKNOWN', message }] } };
}

/** The reading half of the OCI distribution API. */
export function registryApi(catalog: Catalog, { auth, username, password }: Login): Api {
  /** Each token opens one repository. */
  const tokens = new Map<string, string>();
  const basic = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const isLoggedIn = ({ headers }: Call) => username === undefined || headers.authorization === basic;

  function issueToken(call: Call): Reply {
    if (!isLoggedIn(call)) return refuse(401, undefined, 'incorrect username or password');
    const token = randomUUID();
    tokens.set(`Bearer ${token}`, call.url.searchParams.get('scope') ?? '');
    return { status: 200, body: { token, expires_in: 300 } };
  }

  function challenge(call: Call, repository: string | undefined): string | undefined {
    if (auth === 'basic') return isLoggedIn(call) ? undefined : 'Basic realm="sandbox"';
    const scope = repository && `repository:${repository}:pull`;
    const granted = tokens.get(call.headers.authorization ?? '');
    if (auth === 'none' || (granted !== undefined && (!scope || granted === scope))) return undefined;
    return `Bearer realm="http://${call.headers.host}/token",service="sandbox"${scope ? `,scope="${scope}"` : ''}`;
  }

  function handle(call: Call): Reply {
    const { pathname } = call.url;
    if (call.method !== 'GET' && call.method !== 'HEAD') return refuse(405, 'UNSUPPORTED', 'read only');
    if (pathname === '/token' && auth === 'token') return issueToken(call);
    const [, repository, kind, reference = ''] =
      /^\/v2\/(.+)\/(manifests|blobs)\/([^/]+)$/.exec(pathname) ?? [];
    const demand = challenge(call, repository);
    if (demand)
      return {
        ...refuse(401, undefined, 'authentication required'),
        headers: { 'www-authenticate': demand },
      };
    if (pathname === '/v2/') return { status: 200, body: {} };

    const content = repository ? catalog.find(repository, decodeURIComponent(reference)) : undefined;
    // A registry hides a manifest from a client that has not asked for its type by name.
    if (!content || (kind === 'manifests' && !call.headers.accept?.includes(content.mediaType))) {
      return refuse(404, kind === 'blobs' ? 'BLOB_UNKNOWN' : undefined, 'not found');
    }
    const headers = { 'content-type': content.mediaType, 'docker-content-digest': content.digest };
    return { status: 200, headers, body: content.body };
  }

  return { name: 'registry', refuse, handle };
}
