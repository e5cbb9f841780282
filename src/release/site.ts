import { createHash } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { Parser, type ReadEntry } from 'tar';
import { failure, KuberollError, unless } from '../core/errors.ts';
import { withRetries } from '../core/retry.ts';
import type { Runtime } from '../core/runtime.ts';
import { publicPart } from '../core/secrets.ts';
import { isTransientStatus } from '../net/contact.ts';
import { alsoTrusting, Http, type Response } from '../net/http.ts';
import { isVersion } from './version-form.ts';

export type Algorithm = 'sha1' | 'sha512';

const HEX_DIGITS = { sha1: 40, sha512: 128 };

/** Reads from wherever releases are published. An error page is never taken for a file. */
export class ReleaseSite {
  readonly #http: Http;

  constructor(
    private readonly runtime: Runtime,
    privateCa?: string,
  ) {
    const remedy = 'Check the network and any proxy, or name a mirror with `downloads` in cluster.yaml.';
    const tls = alsoTrusting(privateCa);
    this.#http = new Http({ env: runtime.env, remedy, tls, followRedirects: true });
  }

  text(url: string): Promise<string> {
    return this.#fetch('GET', url, ({ body }) => body.text());
  }

  /** The version that a publication's file names. */
  async published(url: string): Promise<string> {
    const version = (await this.text(url)).trim();
    if (isVersion(version)) return version;
    throw failure('bad-release', `${publicPart(url)} does not hold a version.`);
  }

  async assertExists(url: string): Promise<void> {
    await this.#fetch('HEAD', url, async () => {});
  }

  /** The checksum published beside a file. */
  async checksum(fileUrl: string, algorithm: Algorithm): Promise<string> {
    const url = `${fileUrl}.${algorithm}`;
    const [hex = ''] = (await this.text(url)).trim().toLowerCase().split(/\s/);
    if (/^[\da-f]+$/.test(hex) && hex.length === HEX_DIGITS[algorithm]) return hex;
    throw failure('bad-release', `${publicPart(url)} does not hold a checksum.`);
  }

  /** For a file that may have no checksum beside it: the published one, else its own. */
  async checksumOrHash(url: string, algorithm: Algorithm): Promise<string> {
    const published = await unless(['no-release'], this.checksum(url, algorithm));
    if (published) return this.assertExists(url).then(() => published);
    return this.#fetch('GET', url, async ({ body }) => {
      const hash = createHash(algorithm);
      for await (const chunk of body) hash.update(chunk as Buffer);
      return hash.digest('hex');
    });
  }

  /** The SHA-1 of a file that has only a SHA-512 beside it, from bytes that match that. */
  async verifiedSha1(url: string): Promise<string> {
    const expected = await this.checksum(url, 'sha512');
    return this.#fetch('GET', url, async ({ body }) => {
      const [sha1, sha512] = [createHash('sha1'), createHash('sha512')];
      for await (const chunk of body) for (const hash of [sha1, sha512]) hash.update(chunk as Buffer);
      if (sha512.digest('hex') !== expected) throw mismatch(url);
      return sha1.digest('hex');
    });
  }

  /** The files of a verified tarball whose paths match. It is streamed: old ones exceed a gigabyte. */
  async extract(url: string, algorithm: Algorithm, wanted: RegExp): Promise<Map<string, Buffer>> {
    const expected = await this.checksum(url, algorithm);
    return this.#fetch('GET', url, async ({ body }) => {
      const files = new Map<string, Buffer>();
      const hash = createHash(algorithm);
      const keep = (entry: ReadEntry) => void entry.concat().then((data) => files.set(entry.path, data));
      const tarball = new Parser({ filter: (path) => wanted.test(path), onReadEntry: keep });
      const parsed = new Promise((resolve) => tarball.on('end', resolve).on('error', resolve));
      await pipeline(body, async (chunks: AsyncIterable<Buffer>) => {
        for await (const chunk of chunks) {
          hash.update(chunk);
          tarball.write(chunk);
        }
      });
      tarball.end();
      if (hash.digest('hex') !== expected) throw mismatch(url);
      await parsed;
      return files;
    });
  }

  #fetch<T>(method: string, url: string, read: (response: Response) => Promise<T>): Promise<T> {
    return withRetries(this.runtime, () =>
      this.#http.send(url, { method, signal: this.runtime.signal }, async (response) => {
        const status = response.statusCode;
        if (status === 200) return read(response);
        if (isTransientStatus(status)) {
          throw new KuberollError('unavailable', `${publicPart(url)} answered ${status}.`, {
            transient: true,
          });
        }
        throw failure(
          'no-release',
          `${publicPart(url)} is not there (${status}).`,
          'Check the version, and that any mirror has this file.',
        );
      }),
    );
  }
}

function mismatch(url: string): KuberollError {
  return failure(
    'bad-release',
    `${publicPart(url)} does not match its published checksum.`,
    'If it comes from a mirror, copy it there again.',
  );
}
