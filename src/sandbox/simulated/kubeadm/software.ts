import { hashOf } from '../../release/files.ts';
import { download, reachesInternet } from '../downloads.ts';
import { BootFailure, type Guest } from '../guest.ts';
import { readText } from './bucket.ts';
import type { BootRecord } from './record.ts';

/** The entries of one of the script's associative arrays. */
function table(script: string, name: string): Map<string, string> {
  const entries = script.matchAll(new RegExp(String.raw`\b${name}\[([\w-]+)\]=(?:'([^']*)'|([^\s;]+))`, 'g'));
  return new Map([...entries].map(([, key = '', quoted, bare = '']) => [key, quoted ?? bare]));
}

/** Fetches all that the script names. Returns the version of the kubelet that it gets. */
export async function install(guest: Guest, record: BootRecord, script: string): Promise<string> {
  if (record.mirror?.ca) await readText(guest, record, 'mirror/ca.crt');
  const credentials = record.mirror?.credentials
    ? await readText(guest, record, 'mirror/credentials')
    : undefined;
  const urls = table(script, 'URLS');
  const hashes = table(script, 'SHA256S');
  for (const [name, url] of urls) {
    const content = download(guest, url);
    if (!content) throw new BootFailure(`Could not download ${url}.`, 'download');
    if (hashOf('sha256', content) !== hashes.get(name))
      throw new BootFailure(`${url} has another checksum.`, 'checksum');
  }
  for (const image of table(script, 'IMAGES').values()) pull(guest, image, credentials);

  const kubelet = download(guest, urls.get('kubelet') ?? '')?.toString() ?? '';
  const [, architecture, version] = /linux\/(\w+)\/kubelet of (\S+)/.exec(kubelet) ?? [];
  if (!version) throw new BootFailure('The script names no kubelet to download.', 'download');
  if (architecture !== guest.machine.architecture)
    throw new BootFailure('kubelet: Exec format error.', 'download');
  return version;
}

function pull(guest: Guest, image: string, credentials: string | undefined): void {
  const { urls, sites, scenario } = guest.world;
  const [, host, repository = '', tag = ''] = /^([^/]+)\/(.+):([^:]+)$/.exec(image) ?? [];
  const refuse = (why: string) => new BootFailure(`Could not pull ${image}: ${why}.`, 'image');
  if (`http://${host}` === urls.registry) {
    const { auth, username, password } = scenario.registry;
    if (auth !== 'none' && username && credentials?.trim() !== `${username}:${password}`)
      throw refuse('401 Unauthorized');
  } else if (host !== 'registry.k8s.io' || !reachesInternet(guest)) {
    throw refuse('the registry is out of reach');
  }
  if (!sites.registry.has(repository, tag, guest.machine.architecture)) throw refuse('not found');
}
