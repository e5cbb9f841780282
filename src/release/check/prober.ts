import { setMaxListeners } from 'node:events';
import { memoize } from '../../core/collections.ts';
import { SECOND } from '../../core/duration.ts';
import { KuberollError } from '../../core/errors.ts';
import { withRetries } from '../../core/retry.ts';
import type { Runtime } from '../../core/runtime.ts';
import { isTransientStatus } from '../../net/contact.ts';
import { alsoTrusting, Http, type Response } from '../../net/http.ts';
import { fault } from './verdict.ts';

export interface Question {
  method?: 'GET' | 'HEAD';
  headers?: Record<string, string>;
  /** Sent to the URL's own origin, and to no other that it redirects to. */
  authorization?: string;
}

export interface Answer {
  /** Of whoever answered, after redirects. */
  url: URL;
  status: number;
  headers: Response['headers'];
  /** Cut short if it is long. */
  text: string;
}

const MOST_REDIRECTS = 5;
const MOST_BYTES = 4 * 1024 * 1024;
const RETRIES = 2;

/** Asks registries and file servers small questions. */
export class Prober {
  // One for each origin, so that a host that answers says nothing in favour of one that does not.
  readonly #http: (origin: string) => Http;

  constructor(
    private readonly runtime: Runtime,
    privateCa?: string,
  ) {
    // Every request under way listens for the interrupt, and Node warns of more than ten.
    setMaxListeners(0, runtime.signal);
    const tls = alsoTrusting(privateCa);
    this.#http = memoize(() => new Http({ env: runtime.env, remedy: 'Check the network.', tls }));
  }

  async ask(address: string, { method = 'GET', headers, authorization }: Question = {}): Promise<Answer> {
    const first = new URL(address);
    let url = first;
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const credentials = authorization && url.origin === first.origin ? { authorization } : undefined;
      const answer = await this.#send(url, method, { ...headers, ...credentials });
      const location = String(answer.headers.location ?? '');
      if (answer.status < 300 || answer.status >= 400 || !location) return answer;
      if (!URL.canParse(location, url.href)) break;
      url = new URL(location, url);
    }
    throw fault('unreachable', `the redirects of ${first.host} lead nowhere`);
  }

  #send(url: URL, method: string, headers: Record<string, string>): Promise<Answer> {
    const request = { method, headers, signal: this.runtime.signal, timeoutMs: 20 * SECOND };
    const attempt = () =>
      this.#http(url.origin).send(url.href, request, async (response) => {
        const status = response.statusCode;
        if (!isTransientStatus(status)) {
          return { url, status, headers: response.headers, text: await startOf(response) };
        }
        throw new KuberollError('unreachable', `${url.host} answered ${status}`, { transient: true });
      });
    // The verdict says what went wrong. A line for each retry of each artifact would bury it.
    return withRetries({ ...this.runtime, emit: () => {} }, attempt, RETRIES);
  }
}

async function startOf({ body }: Response): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= MOST_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}
