import { unique } from '../../core/collections.ts';
import { failure } from '../../core/errors.ts';
import type { Artifact, Download } from './types.ts';

/** The SHA-256 of each download, by its destination. */
export type Checksums = Record<string, string>;

/** Reads each checksum file once, so that its content can be fixed in a template. */
export async function readChecksums(
  artifacts: Artifact[],
  read: (url: string) => Promise<string>,
): Promise<Checksums> {
  const downloads = artifacts.filter((artifact) => artifact.kind === 'download');
  const urls = unique(downloads.map((download) => download.checksum));
  const texts = new Map(await Promise.all(urls.map(async (url) => [url, await read(url)] as const)));
  return Object.fromEntries(
    downloads.map((download) => [
      download.destination,
      checksumIn(texts.get(download.checksum) ?? '', download),
    ]),
  );
}

/** The file is either a bare hash or the output of `sha256sum`, perhaps inside a signature. */
export function checksumIn(text: string, { destination, checksum }: Download): string {
  const baseName = (path: string) => path.split('/').at(-1);
  for (const line of text.split('\n')) {
    const [, hash, file] = /^([0-9a-f]{64})(?:\s+\*?(.+))?$/i.exec(line.trim()) ?? [];
    if (hash && (!file || baseName(file) === baseName(destination))) return hash.toLowerCase();
  }
  throw failure(
    'bad-checksum-file',
    `${checksum} holds no SHA-256 for ${baseName(destination)}.`,
    'Copy that file again from its source, which `kuberoll artifacts --json` names.',
  );
}
