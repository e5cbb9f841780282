import { forwardPort } from '../kube/port-forward.ts';
import { Http, type Tls } from '../net/http.ts';
import type { Route } from '../net/routes.ts';
import type { Reader } from '../session/session.ts';

/** To a port of a master's static pod. Without `tls`, plain HTTP inside the API server's tunnel. */
export function throughPod({ env, connection }: Reader, pod: string, port: number, tls?: Tls): Route {
  const dial = () => forwardPort(connection, pod, port);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  return { how: `through pod ${pod}`, url, http: new Http({ env, tls, dial, remedy: '' }) };
}

export function directly({ env }: Reader, url: string, tls?: Tls, proxyUrl?: string): Route {
  return { how: 'directly', url, http: new Http({ env, tls, proxyUrl, remedy: '' }) };
}
