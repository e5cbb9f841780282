import type { Api, Reply } from '../http.ts';
import { hashOf, releaseFile } from './files.ts';
import { isPublished } from './versions.ts';

export type Files = (path: string) => Buffer | undefined;

/** Stands in for https://dl.k8s.io. */
export function releaseFiles(publications: Record<string, string>): Files {
  return (path) => {
    const published = publications[/^\/(.+)\.txt$/.exec(path)?.[1] ?? ''];
    if (published) return Buffer.from(`${published}\n`);
    const [, folder = '', version = '', name = ''] = /^\/(release|ci)\/([^/]+)\/(.+)$/.exec(path) ?? [];
    return isPublished(folder, version) ? releaseFile(version, name) : undefined;
  };
}

const standIn = (path: string) => Buffer.from(`stand-in for ${path}\n`);
const checksumLine = (path: string) => `${hashOf('sha256', standIn(path))}  ${path.split('/').at(-1)}\n`;

const RUNTIME_FILE = new RegExp(
  String.raw`^(/github\.com/(?:containerd/containerd|containernetworking/plugins|opencontainers/runc)/releases/download/v([\d.]+))/(.+)$`,
);

/** The releases of containerd, the CNI plugins and runc, each with checksums in its makers' own form. */
function runtimeFile(path: string): Buffer | undefined {
  const [, folder = '', version, name] = RUNTIME_FILE.exec(path) ?? [];
  const architectures = ['amd64', 'arm64'];
  if (folder.includes('/runc/')) {
    const files = architectures.map((architecture) => `${folder}/runc.${architecture}`);
    if (name === 'runc.sha256sum') return Buffer.from(files.map(checksumLine).join(''));
    return files.includes(path) ? standIn(path) : undefined;
  }
  const isContainerd = folder.includes('/containerd/');
  for (const architecture of architectures) {
    const file = isContainerd
      ? `${folder}/containerd-${version}-linux-${architecture}.tar.gz`
      : `${folder}/cni-plugins-linux-${architecture}-v${version}.tgz`;
    if (path === file) return standIn(file);
    if (path === `${file}.${isContainerd ? 'sha256sum' : 'sha256'}`) return Buffer.from(checksumLine(file));
  }
  return undefined;
}

/** A file mirror: each file lies under the host and path that it came from. */
export function mirrorFiles(release: Files): Files {
  return (path) =>
    path.startsWith('/dl.k8s.io/') ? release(path.slice('/dl.k8s.io'.length)) : runtimeFile(path);
}

/** A plain web server, whose error pages are not to be mistaken for files. */
export function fileApi(name: string, files: Files): Api {
  const refuse = (status: number, _: unknown, message: string): Reply => ({
    status,
    headers: { 'content-type': 'text/html' },
    body: `<html><body><h1>${status}</h1>${message}</body></html>\n`,
  });
  return {
    name,
    refuse,
    handle({ method, url }) {
      if (method !== 'GET' && method !== 'HEAD') return refuse(405, undefined, 'Method not allowed.');
      const body = files(decodeURIComponent(url.pathname));
      if (!body) return refuse(404, undefined, 'Not found.');
      return { status: 200, headers: { 'content-type': 'application/octet-stream' }, body };
    },
  };
}
