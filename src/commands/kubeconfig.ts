import { API_PORT } from '../boot/kubeadm/layout.ts';
import type { BootRecord } from '../boot/kubeadm/record.ts';
import type { SpecOptions } from '../config/spec.ts';
import { DAY, parseDuration } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { nameOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import { type Entry, hasCredentials, homeOf, saveEntry, withEntry } from '../kube/entries.ts';
import { formatKubeconfig } from '../kube/kubeconfig-file.ts';
import { readAuthority } from '../pki/authorities.ts';
import { issueClientCertificate, type KeyPair } from '../pki/certificates.ts';
import { vmBucket } from '../session/bucket.ts';
import { publicAddress } from '../infrastructure/masters.ts';
import { Inventory } from '../infrastructure/inventory.ts';
import { bootRecordOf } from '../cluster/masters.ts';
import { openCluster } from '../run/open.ts';
import type { Session } from '../session/session.ts';

export interface KubeconfigOptions extends Pick<SpecOptions, 'config' | 'state' | 'context'> {
  /** Return a kubeconfig of its own, and change no file. */
  print?: boolean;
  /** Use the address inside the VPC. */
  internal?: boolean;
  /** How long the new certificate lasts, such as `8h`. Default: a year. */
  validFor?: string;
}

export interface KubeconfigResult {
  context: string;
  server: string;
  /** The file that has the entry. */
  file?: string;
  /** With `print`. It holds a private key. */
  text?: string;
}

const A_YEAR = 365 * DAY;

/** KUBE_CONTEXT names a context to read from, which may be another cluster's, and is never written over. */
export function contextName({ spec, env }: Session): string {
  const chosen = spec.context === env.KUBE_CONTEXT ? undefined : spec.context;
  return env.OVERRIDE_CONTEXT || chosen || `${spec.project}_${spec.name}`;
}

/** Gives the caller a new admin certificate, signed by the CA in the cluster's bucket. */
export async function kubeconfig(options: KubeconfigOptions, runtime: Runtime): Promise<KubeconfigResult> {
  const validMs = options.validFor === undefined ? A_YEAR : parseDuration(options.validFor);
  if (!validMs) throw failure('bad-flags', '--valid-for must be a duration with a unit, such as 8h or 30d.');
  const session = await openCluster(options, runtime);
  const record = await findRecord(session);
  const authority = await authorityOf(session, record);
  const entry = {
    ...(await entryFor(session, record, authority, options.internal)),
    client: await issueAdmin(session, authority, validMs),
  };
  const { name: context, server } = entry;
  if (options.print)
    return {
      context,
      server,
      text: formatKubeconfig({ ...withEntry({}, entry), 'current-context': context }),
    };
  return { context, server, file: await saveEntry(session, { ...entry, moves: true }, isPrimary(session)) };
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

const isPrimary = ({ env }: Session) => env.SECONDARY_KUBECONFIG !== 'true';

/** From a template, which is there even while a master's VM is not. */
async function findRecord(session: Session): Promise<BootRecord> {
  const { spec } = session;
  const templates = (await Inventory.take(session, ['instanceTemplates'])).all('instanceTemplates');
  const records = templates
    .filter((template) => isOwnedBy(spec, template))
    .map(({ properties }) => bootRecordOf(properties));
  const record = records.findLast((one) => one?.role === 'master');
  if (record) return record;
  throw failure(
    'no-cluster',
    `Project ${spec.project} has no cluster ${spec.name} that \`kuberoll up\` made.`,
    'Check `project` and `name`. A cluster of the original kube-up has only the kubeconfig that it wrote.',
  );
}

async function authorityOf(session: Session, record: BootRecord): Promise<KeyPair> {
  const bucket = vmBucket(session, record);
  const authority = await readAuthority(bucket, 'ca');
  if (authority) return authority;
  throw failure(
    'lost-secrets',
    `The cluster's CA is not in ${bucket.location}/pki.`,
    'Copy ca.crt and ca.key back from /etc/kubernetes/pki on a master.',
  );
}

async function entryFor(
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

function issueAdmin({ env, clock }: Session, authority: KeyPair, validMs: number): Promise<KeyPair> {
  // The name is what the API server's audit log shows.
  const commonName = `kuberoll:${env.USER || env.LOGNAME || 'admin'}`.slice(0, 64);
  return issueClientCertificate(
    authority,
    { commonName, organization: 'system:masters', validMs },
    clock.now(),
  );
}
