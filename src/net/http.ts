import { type ConnectionOptions, createSecureContext, rootCertificates } from 'node:tls';
import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from 'undici';
import { once } from '../core/collections.ts';
import { MINUTE, SECOND } from '../core/duration.ts';
import { KuberollError } from '../core/errors.ts';
import type { Environment } from '../core/runtime.ts';
import { Contact } from './contact.ts';
import { type Dial, type Tunnel, tunnelAgent } from './tunnel.ts';
import { type Framing, type Handshake, openWebSocket } from './websocket.ts';

export interface Tls {
  ca?: string | Buffer | (string | Buffer)[];
  cert?: string | Buffer;
  key?: string | Buffer;
  servername?: string;
  rejectUnauthorized?: boolean;
  checkServerIdentity?: ConnectionOptions['checkServerIdentity'];
}

/** The public authorities, and the user's own beside them. */
export const alsoTrusting = (ca?: string): Tls | undefined =>
  ca ? { ca: [...rootCertificates, ca] } : undefined;

export interface HttpOptions {
  env: Environment;
  /** What to tell the user when the server cannot be reached. */
  remedy: string;
  tls?: Tls;
  /** Used for every request, in place of the proxy variables. */
  proxyUrl?: string;
  followRedirects?: boolean;
  /** Makes each connection, in place of the network. */
  dial?: Dial;
}

export interface Request {
  method?: string;
  headers?: Record<string, string | string[]>;
  body?: string;
  signal: AbortSignal;
  /** The longest silence, before the reply or within it. */
  timeoutMs?: number;
}

export type Response = Dispatcher.ResponseData;

/** HTTP with deadlines, the usual proxy variables, and our errors. It makes one attempt. */
export class Http {
  readonly #dispatcher: () => Dispatcher;
  readonly #contact: Contact;

  constructor(options: HttpOptions) {
    // Many a route is never taken, and a certificate that does not parse should fail a request.
    this.#dispatcher = once(() => dispatcherFor(options));
    this.#contact = new Contact(options.remedy);
  }

  /** Sends a request and lets `read` take the reply, so that a broken body is a failed attempt too. */
  async send<T>(url: string, options: Request, read: (response: Response) => Promise<T>): Promise<T> {
    const { timeoutMs = MINUTE, ...rest } = options;
    let response: Response | undefined;
    try {
      response = await request(url, {
        ...rest,
        dispatcher: this.#dispatcher(),
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      });
      this.#contact.made();
      return await read(response);
    } catch (error) {
      options.signal.throwIfAborted();
      throw error instanceof KuberollError ? error : this.#contact.failed(new URL(url).host, error);
    } finally {
      response?.body.on('error', () => {}).destroy();
    }
  }

  /** A stream over a WebSocket, or the status with which the server declined. */
  async webSocket(url: string, handshake: Handshake, framing: Framing): Promise<Tunnel | number> {
    try {
      return await openWebSocket(this.#dispatcher(), url, handshake, framing);
    } catch (error) {
      throw this.#contact.failed(new URL(url).host, error);
    }
  }
}

function dispatcherFor({ env, tls, proxyUrl, followRedirects, dial }: HttpOptions): Dispatcher {
  // Otherwise each connection parses the keys and authorities again, which costs as much as its handshake.
  const secureContext = tls && createSecureContext(tls);
  const connect = { ...tls, secureContext, timeout: 10 * SECOND };
  // Empty text, not `undefined`, which would fall back on this process's variables.
  const variable = (name: string) => env[name.toLowerCase()] || env[name] || '';
  const agent = dial
    ? tunnelAgent(dial, connect)
    : new EnvHttpProxyAgent({
        httpProxy: proxyUrl ?? variable('HTTP_PROXY'),
        httpsProxy: proxyUrl ?? variable('HTTPS_PROXY'),
        noProxy: proxyUrl ? '' : variable('NO_PROXY'),
        connect,
        requestTls: connect,
        // The default of four seconds costs a handshake at each slow poll.
        keepAliveTimeout: 10 * SECOND,
      });
  return followRedirects ? agent.compose(interceptors.redirect({ maxRedirections: 5 })) : agent;
}
