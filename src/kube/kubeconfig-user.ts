import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { isMapping } from '../core/collections.ts';
import { readText } from '../core/text.ts';

// What kubectl makes of a kubeconfig's user, and the library does not.

interface Plugin {
  apiVersion?: string;
  command?: unknown;
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
}

type FullUser = User & { exec?: Plugin; impersonation?: Record<string, string[]> };
type FullCluster = Cluster & { pluginConfig?: unknown };

const mapping = (value: unknown) => (isMapping(value) ? value : {});
const texts = (value: unknown) => [value ?? []].flat().map(String);

/** `entry` is as its file has it, and `folder` holds that file. */
export function completeUser(user: User, entry: unknown, folder: string): FullUser {
  const { tokenFile, exec, 'as-groups': groups, 'as-uid': uid, 'as-user-extra': extra } = mapping(entry);
  const file = typeof tokenFile === 'string' && tokenFile && resolve(folder, tokenFile);
  const { command } = mapping(exec);
  const extras = Object.entries(mapping(extra)).map(
    ([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, texts(values)] as const,
  );
  return {
    ...user,
    // Another context's missing file is no matter.
    ...(file && existsSync(file) && { token: readText(file).trim() }),
    // A bare name is looked for on the PATH.
    ...(typeof command === 'string' &&
      command.includes('/') && { exec: { ...mapping(exec), command: resolve(folder, command) } }),
    impersonation: {
      'Impersonate-Group': texts(groups),
      'Impersonate-Uid': texts(uid),
      ...Object.fromEntries(extras),
    },
  };
}

export function completeCluster(cluster: Cluster, entry: unknown): FullCluster {
  const extensions = [mapping(entry).extensions].flat().map(mapping);
  const ofPlugin = extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec');
  return { ...cluster, pluginConfig: ofPlugin?.extension };
}

/** The headers beside `Impersonate-User`, which the library sends. */
export function impersonationOf(config: KubeConfig): Record<string, string[]> {
  const { impersonation = {} } = (config.getCurrentUser() ?? {}) as FullUser;
  return Object.fromEntries(Object.entries(impersonation).filter(([, values]) => values.some(Boolean)));
}

/** Gives the current user's credential plugin, if it has one, its KUBERNETES_EXEC_INFO. */
export function informPlugin(config: KubeConfig): void {
  const plugin = config.getCurrentUser()?.exec as Plugin | undefined;
  const cluster: FullCluster | null = config.getCurrentCluster();
  if (!plugin || !cluster) return;
  // It is given no terminal to ask a question in.
  const spec = { interactive: false, ...(plugin.provideClusterInfo && { cluster: clusterInfo(cluster) }) };
  const value = JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec });
  plugin.env = [...(plugin.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }];
}

function clusterInfo({
  server,
  caData,
  caFile,
  tlsServerName,
  skipTLSVerify,
  proxyUrl,
  pluginConfig,
}: FullCluster) {
  return {
    server,
    'certificate-authority-data': caData ?? (caFile && readFileSync(caFile, 'base64')),
    'tls-server-name': tlsServerName,
    'insecure-skip-tls-verify': skipTLSVerify || undefined,
    'proxy-url': proxyUrl,
    config: pluginConfig,
  };
}
