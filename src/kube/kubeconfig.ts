import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { untilAborted, withDeadline } from '../core/deadline.ts';
import { MINUTE } from '../core/duration.ts';
import { KuberollError, messageOf } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Tls } from '../net/http.ts';

/** How to reach an API server, and as whom. */
export interface Access {
  /** Its name in messages. */
  context: string;
  server: string;
  proxyUrl?: string;
  tls: Tls;
  headers: Record<string, string>;
  /** A plugin issues the credentials, and can issue more. */
  renewable?: boolean;
}

type Where = Pick<Runtime, 'env' | 'cwd'>;

export function kubeconfigPaths({ env, cwd }: Where): string[] {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.length > 0
    ? listed.map((path) => resolve(cwd, path))
    : [join(env.HOME || homedir(), '.kube/config')];
}

/** The user's kubeconfig files, merged as kubectl does, with `context` (else theirs) current. */
export async function loadKubeconfig(where: Where, context?: string): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const paths = kubeconfigPaths(where);
  const files = paths.filter((path) => existsSync(path)).map((path) => read(new KubeConfig(), path));
  const merged = new KubeConfig();
  // Look-ups take the first entry of a name, so the first file wins. The library's merge would throw.
  merged.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: context ?? files.find((file) => file.currentContext)?.currentContext,
  });
  if (merged.getCurrentCluster()) return merged;
  const missing = merged.currentContext ? `context "${merged.currentContext}"` : 'current context';
  throw new KuberollError('no-kubeconfig', `There is no ${missing} in ${paths.join(' or ')}.`, {
    remedy: "Point KUBECONFIG at the cluster's kubeconfig, or name a context with --context.",
  });
}

function read(config: KubeConfig, path: string): KubeConfig {
  try {
    config.loadFromFile(path, { onInvalidEntry: 'filter' });
    config.users = config.users.map((user) => ({
      ...user,
      token: tokenFromFile(path, user.name) ?? user.token,
    }));
    return config;
  } catch (error) {
    // Only the first line: the rest quotes the file, keys included.
    throw new KuberollError('bad-kubeconfig', `Could not read ${path}: ${messageOf(error).split('\n')[0]}.`, {
      remedy: 'Mend the file, or take it out of KUBECONFIG.',
    });
  }
}

/** The library misses kubectl's `tokenFile`. Another context's missing file is no matter. */
function tokenFromFile(path: string, name: string): string | undefined {
  const text = readFileSync(path, 'utf8');
  if (!text.includes('tokenFile')) return undefined;
  const { users } = load(text) as { users?: { name: string; user?: { tokenFile?: string } }[] };
  const file = users?.find((entry) => entry.name === name)?.user?.tokenFile;
  const token = file && resolve(dirname(path), file);
  return token && existsSync(token) ? readFileSync(token, 'utf8').trim() : undefined;
}

/** Runs the context's credential plugin, if it has one. */
export async function accessFrom(config: KubeConfig): Promise<Access> {
  const { currentContext: context } = config;
  const options: RequestOptions = {};
  try {
    // A plugin that waits for a person would otherwise hang the run, unseen.
    const never = new AbortController().signal;
    await withDeadline(never, 2 * MINUTE, (signal) =>
      untilAborted(signal, config.applyToHTTPSOptions(options)),
    );
  } catch (error) {
    throw new KuberollError(
      'kube-unauthenticated',
      `Context "${context}" gave no credentials: ${messageOf(error).trim()}`,
      {
        remedy: 'Check that `kubectl get nodes` works with this context.',
      },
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
    headers: { ...basic, ...(options.headers as object) } as Record<string, string>,
  };
}
