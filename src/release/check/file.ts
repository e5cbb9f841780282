import { messageOf } from '../../core/errors.ts';
import { checksumIn } from '../artifacts/checksums.ts';
import type { Download } from '../artifacts/types.ts';
import type { Prober } from './prober.ts';
import { fault, faultOfStatus } from './verdict.ts';

/** A URL that is signed for GET refuses HEAD, and some servers do not know it. */
const NO_HEAD = [403, 405, 501];

export async function probeDownload(prober: Prober, url: string): Promise<void> {
  let answer = await prober.ask(url, { method: 'HEAD' });
  if (NO_HEAD.includes(answer.status)) answer = await prober.ask(url, { headers: { range: 'bytes=0-0' } });
  if (answer.status >= 300) throw faultOfStatus(answer.url.host, answer.status);
  // A login page, or a server that answers every path. One that merely mislabels a program sends more.
  const isSmall = Number(answer.headers['content-length'] ?? 0) < 1_000_000 && answer.status === 200;
  if (isSmall && String(answer.headers['content-type']).startsWith('text/html')) {
    throw fault('invalid', `${answer.url.host} answers with a web page`);
  }
}

/** Fails unless the file holds a checksum for each of `downloads`. */
export async function probeChecksums(prober: Prober, url: string, downloads: Download[]): Promise<void> {
  const answer = await prober.ask(url);
  if (answer.status !== 200) throw faultOfStatus(answer.url.host, answer.status);
  try {
    for (const download of downloads) checksumIn(answer.text, download);
  } catch (error) {
    throw fault('invalid', messageOf(error).replace(url, 'it'));
  }
}
