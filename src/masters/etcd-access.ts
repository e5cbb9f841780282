import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { gunzipSync } from 'node:zlib';
import { readKubeEnv } from '../boot/kube-env/text.ts';
import type { Source } from '../config/values.ts';
import { DAY } from '../core/duration.ts';
import { failure, type KuberollError, messageOf } from '../core/errors.ts';
import { decodeText, readBytes } from '../core/text.ts';
import { type Door, Etcd } from '../etcd/etcd.ts';
import { Gateway } from '../etcd/gateway.ts';
import { nameOf } from '../gce/paths.ts';
import { metadataValue } from '../gce/types.ts';
import type { Tls } from '../net/http.ts';
import { Routes } from '../net/routes.ts';
import { readAuthority } from '../pki/authorities.ts';
import { issueClientCertificate, type KeyPair } from '../pki/certificates.ts';
import { vmBucket } from '../session/bucket.ts';
import type { Session } from '../session/session.ts';
import { bootOf, bootRecordOf, hostOf, type Located } from '../cluster/masters.ts';
import type { Membership } from '../state/masters.ts';
import { directly, throughPod } from '../kube/routes.ts';

const MAIN_ETCD = 'etcd';
const EVENTS_ETCD = 'etcd-events';

const CLIENT_PORT = 2379;
const EVENTS_PORT = 4002;

export const etcdPodOf = ({ path, vm }: Located) =>
  `${bootOf(vm) === 'kubeadm' ? 'etcd' : 'etcd-server'}-${nameOf(path)}`;
export const eventsPodOf = ({ path }: Located) => `etcd-server-events-${nameOf(path)}`;

/** The etcd that holds the cluster's objects: where cluster.yaml says, else on the masters. */
export async function openEtcd(session: Session, masters: Located[]): Promise<Etcd> {
  const { endpoints } = session.spec.etcd;
  const tls = configuredTls(session) ?? (masters[0] && (await issuedTls(session, masters[0])));
  if (endpoints.length > 0) {
    const doorAt = (url: string): Door => {
      const gateway = new Gateway(url, new Routes([directly(session, url, tls)]), session.signal);
      return { gateway, addresses: [new URL(url).hostname] };
    };
    return new Etcd(MAIN_ETCD, endpoints.map(doorAt), doorAt);
  }
  if (masters.length === 0) throw noEtcd(session);
  return new Etcd(
    MAIN_ETCD,
    masters.map((master) => doorOn(session, master, etcdPodOf(master), CLIENT_PORT, tls)),
  );
}

/** The second etcd of a cluster that kube-up made. It has members of its own, and never TLS. */
export function openEventsEtcd(session: Session, masters: Located[]): Etcd {
  return new Etcd(
    EVENTS_ETCD,
    masters.map((master) => doorOn(session, master, eventsPodOf(master), EVENTS_PORT)),
  );
}

function doorOn(session: Session, master: Located, pod: string, port: number, tls?: Tls): Door {
  const { name, addresses } = hostOf(master);
  const routes = [throughPod(session, pod, port, tls)];
  // kube-up's etcd listens on loopback only.
  if (bootOf(master.vm) === 'kubeadm') routes.push(directly(session, `https://${addresses[0]}:${port}`, tls));
  return { gateway: new Gateway(name, new Routes(routes), session.signal), addresses };
}

function configuredTls({ spec }: Session): Tls | undefined {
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
async function issuedTls(session: Session, master: Located): Promise<Tls | undefined> {
  const authority = await authorityOf(session, master);
  if (!authority) return undefined;
  const client = { commonName: 'kuberoll', validMs: DAY };
  return { ca: authority.cert, ...(await issueClientCertificate(authority, client, session.clock.now())) };
}

async function authorityOf(session: Session, { vm }: Located): Promise<KeyPair | undefined> {
  const record = bootRecordOf(vm);
  if (record) {
    const bucket = vmBucket(session, record);
    const authority = await readAuthority(bucket, 'etcd/ca');
    if (authority) return authority;
    throw failure(
      'no-authority',
      `etcd's certificate authority is not in ${bucket.location}/pki.`,
      'No master can boot without it. Copy pki/ back from /etc/kubernetes/pki of a running master.',
    );
  }
  // The ETCD_CA_* of kube-env vouch only for peers.
  const certs = readKubeEnv(metadataValue(vm, 'kube-master-certs') ?? '');
  const [cert, key] = ['CERT', 'KEY'].map((part) =>
    Buffer.from(certs.get(`ETCD_APISERVER_CA_${part}`) ?? '', 'base64'),
  );
  return cert?.length && key?.length ? { cert: gunzipSync(cert).toString(), key: key.toString() } : undefined;
}

function noEtcd({ spec }: Session): KuberollError {
  return failure(
    'no-etcd',
    `There is no VM ${spec.name}-master, so it is not known where etcd runs.`,
    'Check `name` and `zone`, or give `etcd.endpoints` and its certificates in cluster.yaml.',
  );
}

/** The etcd of each membership. */
export function openEtcdsOf(session: Session, masters: Located[], members: Membership[]) {
  const open = (name: string) =>
    name === EVENTS_ETCD ? openEventsEtcd(session, masters) : openEtcd(session, masters);
  return Promise.all(
    members.map(async (membership) => ({ ...membership, etcd: await open(membership.etcd) })),
  );
}
