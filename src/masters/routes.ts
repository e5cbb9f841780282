import { bootOf } from '../boot/boot.ts';
import { hostOf, type Located } from '../cluster/masters.ts';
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

/**
 * A run asks its masters the same things many times. What `open` gives is kept for as long as `owner` lives, under a
 * key that holds all it depends on, so that keys are read once and the route that worked is tried first.
 */
export function keeper<T>(): (owner: object, key: unknown[], open: () => T | Promise<T>) => Promise<T> {
  const kept = new WeakMap<object, Map<string, T>>();
  return async (owner, key, open) => {
    const known = kept.get(owner) ?? new Map<string, T>();
    kept.set(owner, known);
    const value = known.get(key.join()) ?? (await open());
    known.set(key.join(), value);
    return value;
  };
}

/** What tells one master from another, and from its replacement at another version. */
export const identityOf = (master: Located) => [...hostOf(master).addresses, bootOf(master.vm).version];
