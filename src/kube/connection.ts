import type { Environment } from '../core/runtime.ts';
import { Http } from '../net/http.ts';
import type { Access } from './kubeconfig.ts';

export interface Link {
  access: Access;
  http: Http;
}

/** Credentials and sockets for one API server. They are loaded when first needed, and again once refused. */
export class Connection {
  #link?: Promise<Link>;

  constructor(
    private readonly env: Environment,
    private readonly load: () => Promise<Access>,
  ) {}

  link(): Promise<Link> {
    if (this.#link) return this.#link;
    const link = (this.#link = this.#open());
    // A failure is not remembered: the cleanup that follows it should get a try of its own.
    link.catch(() => this.expire(link));
    return link;
  }

  async #open(): Promise<Link> {
    const access = await this.load();
    const remedy = `Check that the cluster is up, and that \`kubectl get nodes\` works with context "${access.context}".`;
    return { access, http: new Http({ env: this.env, tls: access.tls, proxyUrl: access.proxyUrl, remedy }) };
  }

  /** Many requests can find the same token lapsed; only the first of them loads a new one. */
  expire(link: Promise<Link>): void {
    if (this.#link === link) this.#link = undefined;
  }
}
