import { tryJson } from '../../core/json.ts';
import type { Answer, Prober } from './prober.ts';
import { fault, faultOfStatus } from './verdict.ts';

export interface Login {
  /** Plain HTTP. */
  insecure?: boolean;
  username?: string;
  password?: string;
}

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];

/** One repository of a registry, through the OCI distribution API with basic or token authentication. */
export class Repository {
  readonly #origin: string;
  #authorization?: string;

  constructor(
    private readonly prober: Prober,
    host: string,
    private readonly name: string,
    private readonly login: Login,
  ) {
    const server = host === 'docker.io' ? 'registry-1.docker.io' : host;
    this.#origin = new URL(`${login.insecure ? 'http' : 'https'}://${server}`).origin;
  }

  /** A manifest or a blob that holds JSON. */
  async read<T>(kind: 'manifests' | 'blobs', reference: string): Promise<T> {
    const url = `${this.#origin}/v2/${this.name}/${kind}/${reference}`;
    const headers = { accept: MANIFEST_TYPES.join(', ') };
    let answer = await this.prober.ask(url, { headers, authorization: this.#authorization });
    if (answer.status === 401) answer = await this.#answerChallenge(answer, headers);
    if (answer.status !== 200) throw faultOfStatus(answer.url.host, answer.status);
    const json = tryJson(answer.text);
    if (typeof json === 'object' && json !== null) return json as T;
    throw fault('unreachable', `${answer.url.host} does not answer as a registry does`);
  }

  /** A host that we were only redirected to gets an anonymous token at most. */
  async #answerChallenge(refusal: Answer, headers: Record<string, string>): Promise<Answer> {
    const isOwn = refusal.url.origin === this.#origin;
    const { username, password } = this.login;
    const basic =
      isOwn && username ? `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` : undefined;
    const challenge = String(refusal.headers['www-authenticate']);
    const authorization = /^bearer /i.test(challenge) ? await this.#token(challenge, basic) : basic;
    if (!authorization) return refusal;
    if (isOwn) this.#authorization = authorization;
    return this.prober.ask(refusal.url.href, { headers, authorization });
  }

  async #token(challenge: string, basic?: string): Promise<string> {
    const field = (name: string) => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1];
    const realm = field('realm') ?? '';
    if (!/^https?:/.test(realm) || !URL.canParse(realm)) {
      throw fault('unreachable', 'the registry asks for a token and names no server for it');
    }
    const url = new URL(realm);
    if (basic && url.protocol === 'http:' && !this.login.insecure) {
      throw fault('forbidden', `its token server, ${url.host}, would get the password without TLS`);
    }
    const service = field('service');
    if (service) url.searchParams.set('service', service);
    url.searchParams.set('scope', field('scope') ?? `repository:${this.name}:pull`);
    const { status, text } = await this.prober.ask(url.href, { authorization: basic });
    const reply = tryJson(text) as { token?: string; access_token?: string } | undefined;
    const token = status === 200 && (reply?.token ?? reply?.access_token);
    if (token) return `Bearer ${token}`;
    const code = status === 401 || status === 403 ? 'forbidden' : 'unreachable';
    throw fault(code, `the token server ${url.host} gave no token (${status})`);
  }
}
