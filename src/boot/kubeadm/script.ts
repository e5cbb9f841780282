import { readFileSync } from 'node:fs';
import { memoize } from '../../core/collections.ts';
import { packagePath } from '../../core/package.ts';
import type { Checksums } from '../../release/artifacts/checksums.ts';
import type { Artifact, Role } from '../../release/artifacts/types.ts';
import { minify } from '../../shell/minify.ts';
import { renderTemplate } from '../../shell/template/render.ts';
import { unpack } from '../../shell/unpack.ts';
import type { BootRecord } from './record.ts';

const HEAD = 'values.sh.liquid';
const COMMON = [
  'lib/console.sh',
  'lib/google.sh',
  'lib/system.sh',
  'lib/software.sh',
  'lib/network.sh',
  'lib/machine.sh',
];

/** A role's startup script, or the masters' scheduled backup. */
export type Script = Role | 'backup';

const PARTS: Record<Script, string[]> = {
  backup: ['lib/console.sh', 'lib/google.sh', 'backup.sh'],
  master: [...COMMON, 'lib/disk.sh', 'lib/etcd.sh', 'lib/cluster.sh', 'master.sh'],
  node: [...COMMON, 'node.sh'],
};

const read = (name: string) => readFileSync(packagePath('templates', name), 'utf8');

/** A rendered head of quoted values, then plain bash that no template engine has seen. */
export function renderScript(
  script: Script,
  record: BootRecord,
  artifacts: Artifact[],
  checksums: Checksums,
): string {
  const head = renderTemplate(
    { file: HEAD, text: read(HEAD), read: () => undefined, syntaxOf: () => 'shell' },
    { ...valuesFor(record, artifacts, checksums), backups: (script === 'backup' && record.backups) ?? false },
  );
  return [head, ...PARTS[script].map(read)].join('\n');
}

/** In every release the head starts so, and ends before this command. */
const HEAD_AND_BODY = /^(#!\/bin\/bash\n(?:#.*\n|\n)*export KUBEROLL_ROLE=[^]*?\n)(set -euo pipefail\n[^]*)$/;

const currentBody = memoize((script: Script) => minify(PARTS[script].map(read).join('\n')).text.trim());

/** All but the head of a live script, if it is ours and is not this kuberoll's. */
export function olderBodyOf(script: Script, text = ''): string | undefined {
  const [, , body] = HEAD_AND_BODY.exec(unpack(text) ?? text) ?? [];
  return body?.trim() === currentBody(script) ? undefined : body;
}

/** The script as the kuberoll that wrote `body` would have rendered it. */
export const withBody = (script: string, body: string) => (HEAD_AND_BODY.exec(script)?.[1] ?? '') + body;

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
