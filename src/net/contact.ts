import { failure, KuberollError, messageOf } from '../core/errors.ts';

const TRIES_BEFORE_CONTACT = 3;
const DROPPED = /ECONNRESET|EPIPE|UND_ERR_SOCKET/;
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ERR_TLS|ERR_SSL/;

/**
 * Judges a failure to reach a server. One that has answered before is worth waiting for; one that
 * never has is more likely misconfigured, and the user should hear of it within seconds.
 */
export class Contact {
  #made = false;
  #failures = 0;

  constructor(private readonly remedy: string) {}

  made(): void {
    this.#made = true;
  }

  failed(host: string, error: unknown): KuberollError {
    const code = typeof error === 'object' && error !== null && 'code' in error ? String(error.code) : '';
    const cause = (messageOf(error) || code).replace(/\.$/, '');
    if (UNTRUSTED.test(code)) {
      return failure('untrusted', `TLS with ${host} failed: ${cause}.`, this.remedy);
    }
    // Only a server that is there can drop a connection.
    if (DROPPED.test(code)) this.#made = true;
    const transient = this.#made || ++this.#failures < TRIES_BEFORE_CONTACT;
    return new KuberollError('unreachable', `No answer from ${host}: ${cause}.`, {
      remedy: this.remedy,
      transient,
    });
  }
}

export function isTransientStatus(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}
