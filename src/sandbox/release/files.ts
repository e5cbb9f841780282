import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { bootScripts } from './scripts.ts';
import { isOld } from './versions.ts';

const BLOCK = 512;
const BINARY = /^bin\/linux\/(amd64|arm64)\/(kubeadm|kubelet|kubectl)$/;
const TARBALL = /^kubernetes(-server-linux-(amd64|arm64)|-manifests|-salt)?\.tar\.gz$/;

export const hashOf = (algorithm: string, content: Buffer | string) =>
  createHash(algorithm).update(content).digest('hex');

function tarball(files: Record<string, string>): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const content = Buffer.from(text);
    const header = Buffer.alloc(BLOCK);
    new Header({ path, type: 'File', mode: 0o644, size: content.length, mtime: new Date(0) }).encode(header);
    return [header, content, Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}

const built = new Map<string, Buffer>();

function build(version: string, file: string): Buffer {
  const label = `stand-in for ${file} of ${version}\n`;
  if (BINARY.test(file)) return Buffer.from(label);
  const scripts = Object.entries(file === 'kubernetes.tar.gz' ? bootScripts(version) : {});
  return tarball({
    'kubernetes/version': `${version}\n`,
    'kubernetes/README': label,
    ...Object.fromEntries(scripts.map(([path, text]) => [`kubernetes/cluster/gce/${path}`, text])),
  });
}

/** A file of a release's folder, or the checksum beside one. */
export function releaseFile(version: string, name: string): Buffer | undefined {
  const [, file = name, algorithm] = /^(.*)\.(sha1|sha256|sha512)$/.exec(name) ?? [];
  const exists = (BINARY.test(file) || TARBALL.test(file)) && (isOld(version) || !file.includes('-salt'));
  if (!exists || (algorithm && (algorithm === 'sha1') !== isOld(version))) return undefined;
  const key = `${version}/${file}`;
  const content = built.get(key) ?? build(version, file);
  built.set(key, content);
  // Old checksum files end in a newline; new ones do not.
  return algorithm ? Buffer.from(hashOf(algorithm, content) + (isOld(version) ? '\n' : '')) : content;
}

/** What a VM finds when it unpacks one of these tarballs. */
export function identify(content: Buffer): { file: string; version: string } | undefined {
  const [, file, version] = /stand-in for (\S+) of (\S+)/.exec(gunzipSync(content).toString()) ?? [];
  return file && version ? { file, version } : undefined;
}
