import { readFileSync } from 'node:fs';
import { packagePath } from '../../core/package.ts';
import type { Checksums } from '../../release/artifacts/checksums.ts';
import type { Artifact, Role } from '../../release/artifacts/types.ts';
import { renderTemplate } from '../../shell/template/render.ts';
import type { BootRecord } from './record.ts';

const HEAD = 'values.sh.liquid';
const COMMON = ['lib/console.sh', 'lib/google.sh', 'lib/software.sh', 'lib/network.sh', 'lib/machine.sh'];

const PARTS: Record<Role, string[]> = {
  master: [...COMMON, 'lib/disk.sh', 'lib/etcd.sh', 'lib/cluster.sh', 'master.sh'],
  node: [...COMMON, 'node.sh'],
};

const read = (name: string) => readFileSync(packagePath('templates', name), 'utf8');

/** A rendered head of quoted values, then plain bash that no template engine has seen. */
export function startupScript(record: BootRecord, artifacts: Artifact[], checksums: Checksums): string {
  const head = renderTemplate(
    { file: HEAD, text: read(HEAD), read: () => undefined, syntaxOf: () => 'shell' },
    valuesFor(record, artifacts, checksums),
  );
  return [head, ...PARTS[record.role].map(read)].join('\n');
}

function valuesFor(record: BootRecord, artifacts: Artifact[], checksums: Checksums) {
  const { role, pool = '', version, podRange, storageUrl, mirror = {} } = record;
  const objects = `storage/v1/b/${encodeURIComponent(record.bucket)}/o`;
  const [registryHost] = mirror.registry?.split('/') ?? [];
  return {
    role,
    pool,
    version,
    podRange,
    objectsUrl: `${storageUrl}/${objects}/`,
    uploadUrl: `${storageUrl}/upload/${objects}?uploadType=media&ifGenerationMatch=0&name=`,
    prefix: encodeURIComponent(record.prefix),
    registryUrl: registryHost ? `${mirror.insecure ? 'http' : 'https'}://${registryHost}` : '',
    hasMirrorCa: String(mirror.ca ?? false),
    hasCredentials: String(mirror.credentials ?? false),
    images: artifacts.filter((artifact) => artifact.kind === 'image'),
    downloads: artifacts
      .filter((artifact) => artifact.kind === 'download')
      .map((download) => ({ ...download, sha256: checksums[download.destination] })),
    masters: record.controlPlane?.addresses ?? [],
  };
}
