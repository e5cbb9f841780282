import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import { hostOf, type Located } from '../cluster/masters.ts';
import type { Source } from '../config/values.ts';
import { when } from '../core/collections.ts';
import { DAY, HOUR } from '../core/duration.ts';
import { failure, type KuberollError, messageOf } from '../core/errors.ts';
import { decodeText, readBytes } from '../core/text.ts';
import { type Endpoint, Etcd } from '../etcd/etcd.ts';
import { Gateway } from '../etcd/gateway.ts';
import { nameOf } from '../gce/paths.ts';
import type { Tls } from '../net/http.ts';
import { Routes } from '../net/routes.ts';
import { issueClientCertificate } from '../pki/certificates.ts';
import type { Reader } from '../session/session.ts';
import type { Membership } from '../state/masters.ts';
import { directly, identityOf, keeper, throughPod } from './routes.ts';

const MAIN_ETCD = 'etcd';
const EVENTS_ETCD = 'etcd-events';

const CLIENT_PORT = 2379;
const EVENTS_PORT = 4002;

const keptRoutes = keeper<Routes>();
const keptTls = keeper<Tls | undefined>();

export const podOf = ({ path, vm }: Located, which: 'etcdPod' | 'eventsPod') =>
  `${bootOf(vm).controlPlane?.[which]}-${nameOf(path)}`;

/** As the original scripts make masters: etcd listens on loopback, and the kubelet forwards no ports. */
export const isEtcdClosed = ({ spec }: Reader, masters: Located[]) =>
  spec.etcd.endpoints.length === 0 && !forwardsPorts(masters);

export const forwardsPorts = (masters: Located[]) =>
  masters.some(({ vm }) => bootOf(vm).controlPlane?.forwardsPorts);

const CLOSED_REMEDY =
  'The kubelet of a kube-up master forwards no ports, so `etcd members`, `etcd snapshot --out` and `remove` of a master need `etcd.endpoints`, such as an SSH tunnel. Leave its debugging handlers off: it admits anonymous callers.';

/** The etcd that holds the cluster's objects: where cluster.yaml says, else on the masters. */
export async function openEtcd(reader: Reader, masters: Located[]): Promise<Etcd> {
  const { endpoints } = reader.spec.etcd;
  const tls = configuredTls(reader) ?? (masters[0] && (await issuedTls(reader, masters[0])));
  if (endpoints.length > 0) {
    const endpointAt = (url: string): Endpoint => {
      const gateway = new Gateway(url, new Routes([directly(reader, url, tls)]), reader.signal);
      return { gateway, addresses: [new URL(url).hostname] };
    };
    return new Etcd(MAIN_ETCD, endpoints.map(endpointAt), endpointAt);
  }
  if (masters.length === 0) throw noEtcd(reader);
  return new Etcd(
    MAIN_ETCD,
    await pMap(masters, (master) => endpointOn(reader, master, podOf(master, 'etcdPod'), CLIENT_PORT, tls)),
    undefined,
    isEtcdClosed(reader, masters) ? CLOSED_REMEDY : undefined,
  );
}

/** The second etcd of a cluster that kube-up made. It has members of its own, and never TLS. */
export async function openEventsEtcd(reader: Reader, masters: Located[]): Promise<Etcd> {
  return new Etcd(
    EVENTS_ETCD,
    await pMap(masters, (master) => endpointOn(reader, master, podOf(master, 'eventsPod'), EVENTS_PORT)),
  );
}

async function endpointOn(
  reader: Reader,
  master: Located,
  pod: string,
  port: number,
  tls?: Tls,
): Promise<Endpoint> {
  const { name, addresses } = hostOf(master);
  const routes = await keptRoutes(
    reader.connection,
    [...identityOf(master), port, tls?.ca, tls?.cert],
    () => {
      const { exposesEtcd } = bootOf(master.vm).controlPlane ?? {};
      const direct = when(exposesEtcd, directly(reader, `https://${addresses[0]}:${port}`, tls));
      return new Routes([throughPod(reader, pod, port, tls), ...direct]);
    },
  );
  return { gateway: new Gateway(name, routes, reader.signal), addresses };
}

function configuredTls({ spec }: Reader): Tls | undefined {
  const read = (source?: Source) =>
    typeof source === 'object'
      ? decodeText(readBytes(resolve(spec.dir, source.file), source.file), source.file).text
      : source;
  const tls = { ca: read(spec.etcd.ca), cert: read(spec.etcd.cert), key: read(spec.etcd.key) };
  if (tls.ca === undefined && tls.cert === undefined) return undefined;
  try {
    if (tls.ca?.includes('BEGIN CERTIFICATE') === false) throw new Error('`ca` is not a PEM certificate');
    createSecureContext(tls);
    return tls;
  } catch (error) {
    throw failure(
      'bad-etcd-access',
      `Cannot use the certificates under \`etcd\`: ${messageOf(error)}.`,
      'Give `ca`, `cert` and its `key` as PEM text, or as { file: PATH }.',
    );
  }
}

/** A certificate for this run, which never leaves memory. None where etcd has no TLS. */
function issuedTls(reader: Reader, master: Located): Promise<Tls | undefined> {
  const now = reader.clock.now();
  // A long run gets a new one well before the last ends.
  return keptTls(reader.connection, [...identityOf(master), Math.floor(now / HOUR)], async () => {
    const authority = await bootOf(master.vm).controlPlane?.etcdAuthority(reader);
    if (!authority) return undefined;
    const client = { commonName: 'kuberoll', validMs: DAY };
    return { ca: authority.cert, ...(await issueClientCertificate(authority, client, now)) };
  });
}

function noEtcd({ spec }: Reader): KuberollError {
  return failure(
    'no-etcd',
    `There is no VM ${spec.name}-master, so it is not known where etcd runs.`,
    'Check `name` and `zone`, or give `etcd.endpoints` and its certificates in cluster.yaml.',
  );
}

export type OpenMembership = Omit<Membership, 'etcd'> & { etcd: Etcd };

/** The etcd of each membership. */
export function openEtcdsOf(
  reader: Reader,
  masters: Located[],
  members: Membership[],
): Promise<OpenMembership[]> {
  const open = (name: string) =>
    name === EVENTS_ETCD ? openEventsEtcd(reader, masters) : openEtcd(reader, masters);
  return Promise.all(
    members.map(async (membership) => ({ ...membership, etcd: await open(membership.etcd) })),
  );
}
