import { regionOf, scopeOf } from '../compute/links.ts';

import type { Guest } from './guest.ts';

// A simulated VM opens no connection: it looks at what the sandbox would have served.

const PUBLIC_SITES: [prefix: string, mirrored: string][] = [
  ['https://storage.googleapis.com/kubernetes-release/', '/dl.k8s.io/'],
  ['https://storage.googleapis.com/kubernetes-release-dev/', '/dl.k8s.io/'],
  ['https://storage.googleapis.com/k8s-release-dev/', '/dl.k8s.io/'],
  ['https://dl.k8s.io/', '/dl.k8s.io/'],
  ['https://github.com/', '/github.com/'],
];

function interfaceOf({ machine }: Guest) {
  const { networkInterfaces, zone } = machine.instance;
  return { ...networkInterfaces[0], region: regionOf(zone) };
}

export function reachesInternet(guest: Guest): boolean {
  if (guest.machine.externalIp) return true;
  const { network, subnetwork, region } = interfaceOf(guest);
  return guest.world.compute.store
    .all('routers', subnetwork ? scopeOf(subnetwork) : region)
    .flatMap((router) => (router.network === network ? (router.nats ?? []) : []))
    .some(({ subnetworks }) => !subnetworks || subnetworks.some(({ name }) => name === subnetwork));
}

export function reachesGoogle(guest: Guest): boolean {
  const subnetwork = guest.world.compute.store.get('subnetworks', interfaceOf(guest).subnetwork);
  return subnetwork?.privateIpGoogleAccess === true || reachesInternet(guest);
}

export function download(guest: Guest, given: string): Buffer | undefined {
  const { urls, sites, storage } = guest.world;
  const url = given.replaceAll(/%2B/gi, '+');
  for (const site of ['release', 'downloads'] as const) {
    if (url.startsWith(`${urls[site]}/`)) return sites[site](url.slice(urls[site].length));
  }
  const [, bucket, object = ''] = /^https:\/\/storage\.googleapis\.com\/([^/]+)\/(.+)$/.exec(url) ?? [];
  if (!(bucket ? reachesGoogle(guest) : reachesInternet(guest))) return undefined;
  const [prefix, mirrored] = PUBLIC_SITES.find(([start]) => url.startsWith(start)) ?? [];
  if (prefix) return sites.downloads(mirrored + url.slice(prefix.length));
  return storage.buckets.get(bucket ?? '')?.objects.get(object)?.content;
}
