import type { ChildProcess } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execute, kill, startTied } from './programs.ts';
import { GATEWAY, type Vpc } from './vpc.ts';

export const REGISTRY = { port: 5000, username: 'mirror', password: `it's "a": $ecret\\` };

const WRAPPERS = fileURLToPath(new URL('../containers', import.meta.url));
const OCI = 'application/vnd.oci.image';

/** Stand-ins for the published images: the real programs, on busybox. */
function recipeFor(name: string, tag: string): { layers: string[]; entrypoint?: string[] } {
  if (name === 'app') return { layers: ['base'] };
  if (name === 'scripts') return { layers: ['base', 'wrappers'] };
  if (name === 'pause')
    return { layers: ['base'], entrypoint: ['sh', '-c', 'trap exit TERM; sleep 9999999 & wait'] };
  if (name === 'etcd') return { layers: ['base', 'etcd'] };
  if (name === 'coredns') return { layers: ['base', 'coredns', 'wrappers'], entrypoint: ['coredns'] };
  if (name === 'kube-proxy') return { layers: ['base', 'iptables', `${name}-${tag}`, 'wrappers'] };
  return { layers: ['base', `${name}-${tag}`] };
}

/** Debian's docker-registry, with TLS and a password. Images are linked into its storage, not pushed. */
export class Registry {
  private process?: ChildProcess;

  constructor(
    private readonly dir: string,
    private readonly cache: string,
  ) {}

  async start(vpc: Vpc, tls: { certificate: string; key: string }): Promise<void> {
    mkdirSync(this.dir);
    await this.useWrappers(WRAPPERS);
    const bcrypt = await execute(
      'perl',
      '-e',
      'print crypt(shift, q($2y$04$) . "." x 22)',
      REGISTRY.password,
    );
    const htpasswd = { realm: 'rig', path: this.write('htpasswd', `${REGISTRY.username}:${bcrypt}\n`) };
    const config = {
      version: '0.1',
      log: { level: 'error' },
      storage: { filesystem: { rootdirectory: this.dir } },
      http: { addr: `${GATEWAY}:${REGISTRY.port}`, secret: 'rig', tls },
      auth: { htpasswd },
    };
    const log = openSync(join(this.dir, 'access.log'), 'a');
    const command = [
      join(this.cache, 'docker-registry'),
      'serve',
      this.write('config.yml', JSON.stringify(config)),
    ];
    this.process = startTied([...vpc.namespace.enter, ...command], { stdio: ['ignore', log, 'ignore'] });
    closeSync(log);
  }

  /** The scripts in the images that are published from now on. */
  async useWrappers(folder: string): Promise<void> {
    await execute('tar', '-C', folder, '-cf', join(this.dir, 'wrappers.tar'), '.');
  }

  /** `name` says what the image is to hold, whatever its `reference` calls it. */
  publish(name: string, reference: string, version = ''): void {
    const { repository, tag } = parse(reference);
    const recipe = recipeFor(name, version);
    const layers = recipe.layers.map((layer) => this.layer(layer));
    const config = this.document(`${OCI}.config.v1+json`, {
      architecture: 'amd64',
      os: 'linux',
      // The label keeps apart images that would otherwise be the same.
      config: {
        Entrypoint: recipe.entrypoint,
        Env: ['PATH=/usr/local/bin:/usr/sbin:/bin'],
        Labels: { reference },
      },
      rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
    });
    const mediaType = `${OCI}.manifest.v1+json`;
    const manifest = this.document(mediaType, { schemaVersion: 2, mediaType, config, layers });

    const link = (path: string, digest: string) =>
      this.write(`${repository}/${path.replace(':', '/')}/link`, digest);
    for (const { digest } of [config, ...layers]) link(`_layers/${digest}`, digest);
    link(`_manifests/revisions/${manifest.digest}`, manifest.digest);
    link(`_manifests/tags/${tag}/current`, manifest.digest);
  }

  withdraw(reference: string): void {
    const { repository, tag } = parse(reference);
    rmSync(join(this.dir, repository, '_manifests/tags', tag), { recursive: true });
  }

  /** Each request for a tag, from the registry's own log. */
  requests(): { client: string; destination: string }[] {
    const log = readFileSync(join(this.dir, 'access.log'), 'utf8');
    return [...log.matchAll(/^(\S+) .*"(?:GET|HEAD) \/v2\/(\S+)\/manifests\/([-.\w]+)[ ?]/gm)].map(
      ([, client, path, tag]) => ({ client, destination: `${GATEWAY}:${REGISTRY.port}/${path}:${tag}` }),
    );
  }

  async stop(): Promise<void> {
    if (this.process) await kill(this.process);
  }

  private layer(name: string) {
    const mediaType = `${OCI}.layer.v1.tar`;
    if (name === 'wrappers') return this.blob(mediaType, readFileSync(join(this.dir, 'wrappers.tar')));
    const file = join(this.cache, 'layers', `${name}.tar`);
    const hash = readFileSync(file.replace(/tar$/, 'sha256'), 'utf8').trim();
    const path = this.write(blobPath(hash), '', 'a');
    rmSync(path);
    symlinkSync(file, path);
    return { mediaType, digest: `sha256:${hash}`, size: statSync(file).size };
  }

  private document(mediaType: string, content: object) {
    return this.blob(mediaType, Buffer.from(JSON.stringify(content)));
  }

  private blob(mediaType: string, bytes: Uint8Array) {
    const hash = createHash('sha256').update(bytes).digest('hex');
    this.write(blobPath(hash), bytes);
    return { mediaType, digest: `sha256:${hash}`, size: bytes.length };
  }

  private write(name: string, content: string | Uint8Array, flag = 'w'): string {
    const path = join(this.dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag });
    return path;
  }
}

const blobPath = (hash: string) => `docker/registry/v2/blobs/sha256/${hash.slice(0, 2)}/${hash}/data`;

function parse(reference: string) {
  const [, path, tag] = /^[^/]+\/(.+):(.+)$/.exec(reference)!;
  return { repository: `docker/registry/v2/repositories/${path}`, tag };
}
