import { API_PORT } from '../boot/layout.ts';
import type { BootRecord } from '../boot/new-cluster.ts';
import { DAY } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import { nameOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import { type Entry, hasCredentials, homeOf, saveEntry } from '../kube/entries.ts';
import { readAuthority } from '../pki/authorities.ts';
import { issueClientCertificate, type KeyPair } from '../pki/certificates.ts';
import type { Reader, Session } from '../session/session.ts';
import { Inventory } from './inventory.ts';
import { publicAddress } from './masters.ts';

export interface KubeconfigResult {
  context: string;
  server: string;
  /** The file that has the entry. */
  file?: string;
  /** With `print`. It holds a private key. */
  text?: string;
}

export const A_YEAR = 365 * DAY;

/** KUBE_CONTEXT names a context to read from, which may be another cluster's, and is never written over. */
export function contextName({ spec, env }: Reader): string {
  const chosen = spec.context === env.KUBE_CONTEXT ? undefined : spec.context;
  return env.OVERRIDE_CONTEXT || chosen || `${spec.project}_${spec.name}`;
}

/** For `up`: issues a certificate only if the user has none that will last. */
export async function ensureKubeconfig(session: Session, record: BootRecord): Promise<KubeconfigResult> {
  const authority = await authorityOf(session, record);
  const entry = await entryFor(session, record, authority);
  const { config } = await homeOf(session, entry.name);
  const isIn = hasCredentials(config, entry.name, authority.cert, session.clock.now());
  const client = isIn ? undefined : await issueAdmin(session, authority, A_YEAR);
  const file = await saveEntry(session, { ...entry, client }, isPrimary(session));
  return { context: entry.name, server: entry.server, file };
}

export const isPrimary = ({ env }: Session) => env.SECONDARY_KUBECONFIG !== 'true';

export async function authorityOf(session: Session, record: BootRecord): Promise<KeyPair> {
  const bucket = session.bucket(record);
  const authority = await readAuthority(bucket, 'ca');
  if (authority) return authority;
  throw failure(
    'lost-secrets',
    `The cluster's CA is not in ${bucket.location}/pki.`,
    'Copy ca.crt and ca.key back from /etc/kubernetes/pki on a master.',
  );
}

export async function entryFor(
  session: Session,
  record: BootRecord,
  { cert }: KeyPair,
  internal = false,
): Promise<Entry> {
  const { spec } = session;
  const addresses = (await Inventory.take(session, ['addresses'])).all('addresses');
  const isPublic = ({ name, address }: Address) =>
    name === nameOf(publicAddress(spec)) && record.controlPlane?.names.includes(address);
  const host = (internal ? undefined : addresses.find(isPublic)?.address) ?? record.endpoint;
  const server = new URL(`https://${host}:${API_PORT}`).origin;
  return { name: contextName(session), server, ca: cert, proxyUrl: spec.network.proxyUrl };
}

export function issueAdmin({ env, clock }: Session, authority: KeyPair, validMs: number): Promise<KeyPair> {
  // The name is what the API server's audit log shows.
  const commonName = `kuberoll:${env.USER || env.LOGNAME || 'admin'}`.slice(0, 64);
  return issueClientCertificate(
    authority,
    { commonName, organization: 'system:masters', validMs },
    clock.now(),
  );
}
