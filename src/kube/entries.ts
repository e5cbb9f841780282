import { X509Certificate } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { pick } from '../core/collections.ts';
import { DAY } from '../core/duration.ts';
import type { Runtime } from '../core/runtime.ts';
import type { KeyPair } from '../pki/certificates.ts';
import { kubeconfigPaths } from './kubeconfig.ts';
import { editKubeconfig, type Fields, type Kubeconfig, readKubeconfig } from './kubeconfig-file.ts';

/** A cluster, a user and a context, all of one name. */
export interface Entry {
  name: string;
  server: string;
  ca: string;
  proxyUrl?: string;
  /** Absent to keep the credentials that are there. */
  client?: KeyPair;
  /** Replace a `server` that the user chose for this very cluster. */
  moves?: boolean;
}

type Section = 'cluster' | 'user' | 'context';

const RENEW_WITHIN = 30 * DAY;

const base64 = (text: string) => Buffer.from(text).toString('base64');

function fieldsOf(config: Kubeconfig, section: Section, name: string): Fields | undefined {
  return config[`${section}s`]?.find((item) => item.name === name)?.[section] as Fields | undefined;
}

function withFields(config: Kubeconfig, section: Section, name: string, fields: Fields): Kubeconfig {
  const items = config[`${section}s`] ?? [];
  const next = items.some((item) => item.name === name)
    ? items.map((item) => (item.name === name ? { ...item, [section]: fields } : item))
    : [...items, { name, [section]: fields }];
  return { ...config, [`${section}s`]: next };
}

const without = (fields: Fields | undefined, pattern: RegExp) =>
  pick(fields ?? {}, (key) => !pattern.test(key));

/** What the user added to the entry stays: a namespace, a proxy, or a tunnel with its `tls-server-name`. */
export function withEntry(config: Kubeconfig, entry: Entry): Kubeconfig {
  const { name, server, ca, proxyUrl, client, moves } = entry;
  const earlier = fieldsOf(config, 'cluster', name);
  const isSameCluster = earlier?.['certificate-authority-data'] === base64(ca);
  const cluster = {
    ...without(earlier, /^(certificate-authority|insecure-skip-tls-verify)$/),
    'certificate-authority-data': base64(ca),
    server: (isSameCluster && (!moves || earlier['tls-server-name']) && earlier.server) || server,
    ...(proxyUrl && !earlier?.['proxy-url'] && { 'proxy-url': proxyUrl }),
  };
  const context = {
    user: name,
    ...fieldsOf(config, 'context', name),
    cluster: name,
    ...(client && { user: name }),
  };
  const merged = withFields(
    withFields({ apiVersion: 'v1', kind: 'Config', ...config }, 'cluster', name, cluster),
    'context',
    name,
    context,
  );
  if (!client) return merged;
  return withFields(merged, 'user', name, {
    ...without(fieldsOf(config, 'user', name), /^(client-|token|username|password|exec|auth-provider)/),
    'client-certificate-data': base64(client.cert),
    'client-key-data': base64(client.key),
  });
}

/** Whether the entry already has credentials for the cluster of this CA, and they will last. */
export function hasCredentials(config: Kubeconfig, name: string, ca: string, now: number): boolean {
  const context = fieldsOf(config, 'context', name);
  if (!context || fieldsOf(config, 'cluster', name)?.['certificate-authority-data'] !== base64(ca))
    return false;
  // Another user, a token or a plugin is the user's own arrangement.
  if (context.user !== name) return true;
  const user = fieldsOf(config, 'user', name) ?? {};
  const data = user['client-certificate-data'];
  if (typeof data !== 'string') return Object.keys(user).length > 0;
  try {
    const certificate = new X509Certificate(Buffer.from(data, 'base64'));
    return (
      certificate.verify(new X509Certificate(ca).publicKey) &&
      Date.parse(certificate.validTo) > now + RENEW_WITHIN
    );
  } catch {
    return false;
  }
}

const readAll = (runtime: Runtime) =>
  kubeconfigPaths(runtime).map((path) => ({ path, config: readKubeconfig(path) }));

const mentions = (config: Kubeconfig, name: string) =>
  (['cluster', 'user', 'context'] as const).some((section) => fieldsOf(config, section, name));

/** As kubectl chooses: the file that has the entry, else the first that exists, else the last listed. */
export async function homeOf(runtime: Runtime, name: string): Promise<{ path: string; config: Kubeconfig }> {
  const files = readAll(runtime);
  const home =
    files.find(({ config }) => config && mentions(config, name)) ??
    files.find(({ config }) => config) ??
    files.at(-1);
  return { path: home?.path ?? '', config: home?.config ?? {} };
}

/** Touches no file that would stay the same. */
async function update(
  runtime: Runtime,
  path: string,
  edit: (config: Kubeconfig) => Kubeconfig,
): Promise<void> {
  const config = readKubeconfig(path) ?? {};
  if (!isDeepStrictEqual(edit(config), config)) await editKubeconfig(runtime, path, edit);
}

/** Returns the file's path. */
export async function saveEntry(runtime: Runtime, entry: Entry, makeCurrent: boolean): Promise<string> {
  const { path } = await homeOf(runtime, entry.name);
  await update(runtime, path, (config) => withEntry(config, entry));
  if (!makeCurrent) return path;
  // The first file that names a current context decides.
  const decider = readAll(runtime).find(({ config }) => config?.['current-context'])?.path ?? path;
  await update(runtime, decider, (config) => ({ ...config, 'current-context': entry.name }));
  return path;
}

/** With the second user that the original kube-up wrote. What another context still uses stays. */
export async function removeEntry(runtime: Runtime, name: string): Promise<void> {
  for (const { path, config } of readAll(runtime)) {
    if (config) await update(runtime, path, (current) => withoutEntry(current, name));
  }
}

function withoutEntry(config: Kubeconfig, name: string): Kubeconfig {
  const next = { ...config };
  if (config.contexts) next.contexts = config.contexts.filter((item) => item.name !== name);
  for (const section of ['cluster', 'user'] as const) {
    const inUse = (next.contexts ?? []).map(({ context }) => (context as Fields | undefined)?.[section]);
    const isSpent = (item: { name?: unknown }) =>
      [name, `${name}-basic-auth`].includes(item.name as string) && !inUse.includes(item.name);
    const items = config[`${section}s`];
    if (items) next[`${section}s`] = items.filter((item) => !isSpent(item));
  }
  return config['current-context'] === name ? { ...next, 'current-context': '' } : next;
}
