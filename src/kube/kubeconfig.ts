import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { untilAborted, withDeadline } from '../core/deadline.ts';
import { MINUTE } from '../core/duration.ts';
import { failure, messageOf } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { listed } from '../core/words.ts';
import type { Tls } from '../net/http.ts';
import { type Kubeconfig, readKubeconfig } from './kubeconfig-file.ts';
import { completeCluster, completeUser, impersonationOf, informPlugin } from './kubeconfig-user.ts';

/** How to reach an API server, and as whom. */
export interface Access {
  /** Its name in messages. */
  context: string;
  server: string;
  proxyUrl?: string;
  tls: Tls;
  headers: Record<string, string | string[]>;
  /** A plugin issues the credentials, and can issue more. */
  renewable?: boolean;
}

type Where = Pick<Runtime, 'env' | 'cwd'>;

export function kubeconfigPaths({ env, cwd }: Where): string[] {
  const named = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return named.length > 0
    ? named.map((path) => resolve(cwd, path))
    : [join(env.HOME || homedir(), '.kube/config')];
}

/** The user's kubeconfig files, merged as kubectl does, with `context` (else theirs) current. */
export async function loadKubeconfig(where: Where, context?: string): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const found = kubeconfigPaths(where).map((path) => ({ path, data: readKubeconfig(path, 'use') }));
  const files = found.map(({ path, data = {} }) => load(new KubeConfig(), path, data));
  const merged = new KubeConfig();
  // Look-ups take the first entry of a name, so the first file wins. The library's merge would throw.
  merged.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: context ?? files.find((file) => file.currentContext)?.currentContext,
  });
  if (merged.getCurrentCluster()) return merged;
  const places = found.map(({ path, data }) => {
    if (!data) return `${path} (which does not exist)`;
    return Object.keys(data).length === 0 ? `${path} (which is empty)` : path;
  });
  throw failure(
    'no-kubeconfig',
    whatIsMissing(merged, places.join(' or ')),
    "Point KUBECONFIG at the cluster's kubeconfig, or name a context with --context.",
  );
}

function whatIsMissing(config: KubeConfig, places: string): string {
  const quoted = (name: string) => JSON.stringify(name);
  const { currentContext: name } = config;
  const cluster = config.getContextObject(name)?.cluster;
  if (cluster) {
    return `Context ${quoted(name)} names the cluster ${quoted(cluster)}, which has no entry with a server in ${places}.`;
  }
  const others = listed(config.contexts.map((context) => quoted(context.name)));
  const missing = name ? `usable context ${quoted(name)}` : 'current context';
  return `There is no ${missing} in ${places}.${others && ` You can choose from ${others}.`}`;
}

/** The library gets the parsed data, since its own reader has no limits and knows only UTF-8. */
function load(config: KubeConfig, path: string, data: Kubeconfig): KubeConfig {
  const folder = dirname(path);
  config.loadFromString(JSON.stringify(data), { onInvalidEntry: 'filter' });
  try {
    config.makePathsAbsolute(folder);
  } catch {
    throw failure(
      'bad-kubeconfig',
      `In ${path}, the path of a certificate or key is not text.`,
      'Put it in quotes.',
    );
  }
  const entryOf = (name: string) => data.users?.find((one) => one?.name === name)?.user;
  config.users = config.users.map((user) => completeUser(user, entryOf(user.name), folder));
  config.clusters = config.clusters.map((cluster) =>
    completeCluster(cluster, data.clusters?.find((one) => one?.name === cluster.name)?.cluster),
  );
  return config;
}

/** Runs the context's credential plugin, if it has one. */
export async function accessFrom(config: KubeConfig): Promise<Access> {
  const { currentContext: context } = config;
  const options: RequestOptions = {};
  try {
    informPlugin(config);
    // A plugin that waits for a person would otherwise hang the run, unseen.
    const never = new AbortController().signal;
    await withDeadline(never, 2 * MINUTE, (signal) =>
      untilAborted(signal, config.applyToHTTPSOptions(options)),
    );
  } catch (error) {
    throw failure(
      'kube-unauthenticated',
      `Context "${context}" gave no credentials: ${messageOf(error).trim()}`,
      'Check that `kubectl get nodes` works with this context.',
    );
  }
  const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  const basic = auth ? { Authorization: `Basic ${Buffer.from(auth).toString('base64')}` } : {};
  return {
    context,
    server: server.replace(/\/$/, ''),
    proxyUrl,
    renewable: Boolean(config.getCurrentUser()?.exec ?? config.getCurrentUser()?.authProvider),
    tls: { ca, cert, key, servername, rejectUnauthorized } as Tls,
    headers: { ...basic, ...(options.headers as object), ...impersonationOf(config) } as Access['headers'],
  };
}
