import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { failure, type KuberollError, unless } from '../../core/errors.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { valueFromBytes } from '../sources.ts';

export type Distro = 'debian' | 'gci' | 'trusty' | 'coreos';

/** Told by the metadata keys. Ubuntu nodes of later releases boot the way gci does. */
export function distroOf(metadata: Map<string, string>): Distro {
  if (metadata.has('configure-node')) return 'coreos';
  if (!metadata.has('configure-sh')) return 'debian';
  return /^Content-Type: multipart/m.test(metadata.get('user-data') ?? '') ? 'trusty' : 'gci';
}

/** Each metadata key that a release provides, and its file under `cluster/gce/`. */
export function scriptFiles(distro: Distro, role: Role, containerRuntime = 'docker'): Record<string, string> {
  switch (distro) {
    case 'debian':
      return { 'startup-script': 'configure-vm.sh' };
    case 'coreos':
      return {
        'user-data': `coreos/${role}-${containerRuntime}.yaml`,
        'configure-node': 'coreos/configure-node.sh',
        'configure-kubelet': 'coreos/configure-kubelet.sh',
      };
    default:
      return { 'user-data': `${distro}/${role}.yaml`, 'configure-sh': `${distro}/configure.sh` };
  }
}

/** Scripts that only some releases have. They follow the release where both it and the VM have them. */
export const OPTIONAL_FILES: Record<string, string> = {
  'shutdown-script': 'gci/shutdown.sh',
  'kube-master-internal-route': 'gci/kube-master-internal-route.sh',
};

/** A `cluster/gce/` folder. */
export interface ScriptSource {
  name: string;
  read: (file: string) => Promise<Buffer | undefined>;
}

export function checkoutSource(kubeRoot: string): ScriptSource {
  const name = join(kubeRoot, 'cluster/gce');
  return { name, read: (file) => unless(['ENOENT', 'ENOTDIR', 'EISDIR'], readFile(join(name, file))) };
}

export async function readScript(
  source: ScriptSource,
  key: string,
  file: string,
): Promise<MetadataValue | undefined> {
  const bytes = await source.read(file);
  return bytes && valueFromBytes(key, bytes, `${source.name}/${file}`);
}

export function missingScript(source: ScriptSource, key: string, file: string): KuberollError {
  return failure(
    'no-script',
    `There is no ${source.name}/${file}, which this OS boots from.`,
    `Give the script with --metadata-from-file ${key}=FILE, or point KUBE_ROOT at a checkout that has it.`,
  );
}
