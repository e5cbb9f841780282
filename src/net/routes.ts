import { clauseOf, failure, hasCode } from '../core/errors.ts';
import type { Http, Request, Response } from './http.ts';

/** One way to a server. */
export interface Route {
  /** For messages: `directly`, or `through pod X`. */
  how: string;
  url: string;
  http: Http;
}

/** A server that may be reached in several ways. The way that worked last is tried first. */
export class Routes {
  constructor(private routes: Route[]) {}

  async send<T>(path: string, request: Request, read: (response: Response) => Promise<T>): Promise<T> {
    const failures: string[] = [];
    for (const route of this.routes) {
      try {
        return await route.http.send(route.url + path, request, (response) => {
          this.routes = [route, ...this.routes.filter((other) => other !== route)];
          return read(response);
        });
      } catch (error) {
        if (!hasCode(error, 'unreachable', 'untrusted')) throw error;
        failures.push(`${route.how} (${clauseOf(error)})`);
      }
    }
    throw failure('unreachable', `cannot be reached ${failures.join(', nor ')}`);
  }
}
