import { load } from 'js-yaml';
import { isMapping } from '../../core/collections.ts';
import { hashOf, identify } from '../release/files.ts';
import { isOld, minorOf } from '../release/versions.ts';
import { download } from './downloads.ts';
import {
  BootFailure,
  dataDiskOf,
  type Guest,
  kubeletOf,
  openPorts,
  readScript,
  remembered,
} from './guest.ts';
import { refuseRemoved } from './removed.ts';

const FILES = {
  SERVER_BINARY: 'kubernetes-server-',
  SALT: 'kubernetes-salt',
  KUBE_MANIFESTS: 'kubernetes-manifests',
};

type Variables = Record<string, string | undefined>;

const parseMap = remembered((text): Variables | undefined => {
  try {
    const parsed = load(text);
    return isMapping(parsed) ? (parsed as Variables) : undefined;
  } catch {
    return undefined;
  }
});

function readMap({ machine }: Guest, key: string): Variables {
  const parsed = parseMap(machine.metadata[key] ?? '');
  if (!parsed) throw new BootFailure(`${key} is missing, or is not a YAML mapping.`);
  return parsed;
}

const identities = new WeakMap<Buffer, ReturnType<typeof identify>>();

/** Returns the tarball's version. */
function fetchTarball(guest: Guest, env: Variables, name: keyof typeof FILES): string {
  const urls = env[`${name}_TAR_URL`] ?? '';
  const expected = env[`${name}_TAR_HASH`];
  for (const url of urls.split(',')) {
    const content = download(guest, url);
    if (content && url.endsWith('.tar.gz') && !identities.has(content))
      identities.set(content, identify(content));
    const found = content && identities.get(content);
    if (!content || !found?.file.startsWith(FILES[name])) {
      guest.log(`Failed to download ${name}_TAR_URL from ${url}`);
      continue;
    }
    // With no hash, the VM fetches the checksum by itself.
    const algorithms = isOld(found.version) ? ['sha1'] : ['sha512', 'sha1'];
    if (!expected || algorithms.some((algorithm) => hashOf(algorithm, content) === expected))
      return found.version;
    guest.log(`${url} is corrupted: its hash is not ${name}_TAR_HASH (${expected})`);
  }
  throw new BootFailure(`No mirror has a good copy of ${name}_TAR_URL.`);
}

/** The script that configures the VM, and the tarball that it needs beside the binaries. */
function readConfiguration(guest: Guest): { script: string; companion: keyof typeof FILES } {
  const { metadata } = guest.machine;
  if (!('configure-sh' in metadata))
    return { script: readScript(guest, 'startup-script'), companion: 'SALT' };
  if (!metadata['user-data']?.startsWith('#cloud-config'))
    throw new BootFailure('cloud-init: user-data is not #cloud-config.');
  readMap(guest, 'user-data');
  return { script: readScript(guest, 'configure-sh'), companion: 'KUBE_MANIFESTS' };
}

function install(guest: Guest, env: Variables): string {
  const { script, companion } = readConfiguration(guest);
  const version = fetchTarball(guest, env, 'SERVER_BINARY');
  const other = fetchTarball(guest, env, companion);
  if (other !== version)
    throw new BootFailure(`The binaries are of ${version}, but ${companion}_TAR_URL is of ${other}.`);
  const scriptMinor = Number(/SCRIPT_MINOR=(\d+)/.exec(script)?.[1] ?? 0);
  if (scriptMinor > minorOf(version)) {
    throw new BootFailure(
      `The boot script of 1.${scriptMinor} needs files that the tarballs of ${version} lack.`,
    );
  }
  return version;
}

/** A VM that the original kube-up made. It learns its version only from the tarballs that kube-env names. */
export async function bootKubeEnv(guest: Guest): Promise<void> {
  const { world, machine } = guest;
  const certificates =
    'kube-master-certs' in machine.metadata ? readMap(guest, 'kube-master-certs') : undefined;
  const env = certificates ? { ...readMap(guest, 'kube-env'), ...certificates } : readMap(guest, 'kube-env');
  const version = install(guest, env);
  const role = env.KUBERNETES_MASTER === 'true' ? 'master' : 'node';
  const { 'kubelet-config': kubeletConfig, 'configure-sh': script } = machine.metadata;
  if (role === 'master' && script && minorOf(version) >= 6 && !certificates)
    throw new BootFailure('curl: (22) 404 Not Found: instance/attributes/kube-master-certs');
  const plugins = role === 'master' ? env.ADMISSION_CONTROL : undefined;
  refuseRemoved(version, [env.KUBELET_ARGS, env.FEATURE_GATES, kubeletConfig, plugins]);
  const residence = world.residences.get(Buffer.from(env.CA_CERT ?? '', 'base64').toString());
  if (!residence) throw new BootFailure('kubelet: x509: certificate signed by unknown authority (CA_CERT)');
  const [lost] = Object.entries(residence.secrets[role]).find(([key, value]) => env[key] !== value) ?? [];
  if (lost) throw new BootFailure(`Unauthorized: ${lost} is not the one that this cluster was made with.`);

  const { cluster, names } = residence;
  const kubelet = kubeletOf(guest, 'kube-env', version);
  guest.log(`Starting the kubelet of ${version}`);
  guest.cluster = cluster;
  const labels = (env.NODE_LABELS?.match(/[^,]+/g) ?? []).map((pair) => pair.split('=') as [string, string]);
  if (role === 'node') return cluster.bootNode({ ...kubelet, labels: Object.fromEntries(labels) });
  const forwardsPorts =
    kubeletConfig !== undefined &&
    readMap(guest, 'kubelet-config').enableDebuggingHandlers?.toString() !== 'false';
  await cluster.bootMaster({
    ...kubelet,
    names,
    dataDisk: dataDiskOf(guest),
    etcdVersion: env.ETCD_VERSION,
    forwardsPorts,
  });

  openPorts(guest, cluster);
}
