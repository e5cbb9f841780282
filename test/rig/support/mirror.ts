import { createReadStream, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Artifact, Download } from '../../../src/release/artifacts/types.ts';
import type { Network } from '../../../src/sandbox/network.ts';
import { execute } from './programs.ts';
import { Registry, REGISTRY } from './registry.ts';
import { GATEWAY, type Vpc } from './vpc.ts';

const FILES_PORT = 8443;
const FILES = `https://${GATEWAY}:${FILES_PORT}`;

/** All that a VM can fetch: a registry and a file server, under a private CA. Both start empty. */
export class Mirror {
  readonly registry: Registry;
  private readonly files = new Map<string, string>();
  private readonly fileRequests: { client: string; destination: string }[] = [];

  constructor(
    private readonly dir: string,
    private readonly cache: string,
  ) {
    mkdirSync(dir);
    this.registry = new Registry(join(dir, 'registry'), cache);
  }

  /** The keys of cluster.yaml that lead here. */
  get config() {
    const { port, username, password } = REGISTRY;
    return {
      registry: { host: `${GATEWAY}:${port}`, ca: { file: join(this.dir, 'ca.crt') }, username, password },
      downloads: `${FILES}/k8s`,
    };
  }

  async start(vpc: Vpc, network: Network): Promise<void> {
    const tls = await this.issueCertificate();
    await this.registry.start(vpc, tls);
    const identity = { cert: readFileSync(tls.certificate), key: readFileSync(tls.key) };
    const server = createServer(identity, (request, response) => this.serve(request, response));
    await vpc.namespace.listen(GATEWAY, FILES_PORT, (socket) => server.emit('connection', socket));
    for (const port of [REGISTRY.port, FILES_PORT]) network.serve(GATEWAY, port, vpc.to(GATEWAY, port));
  }

  /** containerd, runc and the CNI plugins come from `downloads` in the folder `cache`. */
  async publish(artifacts: Artifact[], version: string, cache = this.cache): Promise<void> {
    for (const artifact of artifacts) {
      if (artifact.kind === 'image') this.registry.publish(artifact.name, artifact.destination, version);
      if (artifact.kind === 'download') await this.publishDownload(artifact, version, cache);
    }
  }

  withdraw({ kind, destination }: Artifact): void {
    if (kind === 'image') this.registry.withdraw(destination);
    else this.files.delete(destination);
  }

  /** Serves other bytes in a download's place, leaving its checksum file as it is. */
  corrupt({ destination }: Artifact): void {
    this.files.set(destination, join(this.dir, 'ca.crt'));
  }

  /** What was asked for, found or not. The command line's requests come from the gateway, through the proxy. */
  requests(): { fromVm: boolean; destination: string }[] {
    const all = [...this.registry.requests(), ...this.fileRequests];
    return all.map(({ client, destination }) => ({ fromVm: client !== GATEWAY, destination }));
  }

  private async publishDownload(
    { name, destination, checksum }: Download,
    version: string,
    cache: string,
  ): Promise<void> {
    const file = name.startsWith('kube')
      ? join(dirname(cache), `kubernetes-${version}`, 'bin', name)
      : join(cache, 'downloads', name);
    const hash = (await execute('openssl', 'dgst', '-sha256', '-r', file)).slice(0, 64);
    const sums = join(this.dir, `${name}-${version}.sums`);
    writeFileSync(sums, name.startsWith('kube') ? hash : `${hash}  ${basename(destination)}\n`);
    this.files.set(destination, file).set(checksum, sums);
  }

  private serve(request: IncomingMessage, response: ServerResponse): void {
    const destination = FILES + request.url;
    this.fileRequests.push({ client: request.socket.remoteAddress!, destination });
    const file = this.files.get(destination);
    if (!file) return void response.writeHead(404).end();
    response.writeHead(200, { 'Content-Length': statSync(file).size });
    if (request.method === 'HEAD') return void response.end();
    pipeline(createReadStream(file, { highWaterMark: 1 << 20 }), response, () => {});
  }

  private async issueCertificate() {
    const [ca, caKey, certificate, key] = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'].map((name) =>
      join(this.dir, name),
    );
    const request = 'req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
    await execute('openssl', ...request, '-subj', '/CN=Rig CA', '-out', ca, '-keyout', caKey);
    const extensions = ['-addext', `subjectAltName=IP:${GATEWAY}`, '-addext', 'basicConstraints=CA:FALSE'];
    const signer = ['-CA', ca, '-CAkey', caKey];
    await execute(
      'openssl',
      ...request,
      '-subj',
      '/CN=mirror',
      '-out',
      certificate,
      '-keyout',
      key,
      ...extensions,
      ...signer,
    );
    return { certificate, key };
  }
}
