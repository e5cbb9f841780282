import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { loadSpec } from '../../src/config/spec.ts';
import { pinDownloads } from '../../src/boot/kubeadm/mirror.ts';
import { openSession } from '../../src/session/session.ts';
import { artifactFindings, probeArtifacts } from '../../src/release/check/artifacts.ts';
import { createAuthority, issue } from '../../src/sandbox/kubernetes/pki.ts';
import { scratch } from '../support/cli.ts';
import { refusals } from '../support/expectations.ts';
import { OLD, operator, project } from '../support/harness.ts';
import { testRuntime } from '../support/runtime.ts';

const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** `answer` gives [status, body, headers] for a request. */
async function serve(answer, tls) {
  const seen = [];
  const listener = (request, response) => {
    seen.push({ method: request.method, url: request.url, authorization: request.headers.authorization });
    const [status, body = '', headers = {}] = answer(request);
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  servers.push(server);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { host: `127.0.0.1:${server.address().port}`, seen, server };
}

const LOGIN = { username: 'puller', password: 'pass:word' };
const BASIC = `Basic ${btoa('puller:pass:word')}`;
const CHALLENGE = [401, '', { 'www-authenticate': 'Basic realm="registry"' }];
const MANIFEST = { config: { digest: 'sha256:c0' } };
const AMD64 = { os: 'linux', architecture: 'amd64' };
const plainImage = ({ url }) => [200, url.includes('/blobs/') ? AMD64 : MANIFEST];

const image = (host, more = {}) => ({
  kind: 'image',
  name: 'pause',
  source: 'registry.k8s.io/pause:3.10',
  destination: `${host}/pause:3.10`,
  architectures: ['amd64'],
  ...more,
});

async function verdict(artifact, mirror = {}) {
  const [{ status, reason }] = await probeArtifacts(testRuntime(), [artifact].flat(), mirror);
  return reason ? `${status}: ${reason}` : status;
}

const atMirror = (host, more = {}) =>
  verdict(image(host, more), { registry: { host, insecure: true }, ...LOGIN });

describe('a registry', () => {
  test('that redirects to another host does not hand on the password, even when that host asks', async () => {
    const storage = await serve(({ url }) => (url.includes('asks') ? CHALLENGE : [200, AMD64]));
    let path = 'blob';
    const { host } = await serve((request) => {
      if (request.headers.authorization !== BASIC) return CHALLENGE;
      return request.url.includes('/blobs/')
        ? [307, '', { location: `http://${storage.host}/${path}` }]
        : [200, MANIFEST];
    });
    expect(await atMirror(host)).toBe('present');
    path = 'asks';
    expect(await atMirror(host)).toBe(`forbidden: ${storage.host} answered 401`);
    expect(storage.seen.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
  });

  test('that is not the mirror never sees its password', async () => {
    const authority = await createAuthority('test');
    const other = await serve(
      () => CHALLENGE,
      await issue(authority, { commonName: 'other', names: ['127.0.0.1'] }),
    );
    const mirror = {
      registry: { host: 'mirror.example.com', insecure: false },
      ca: authority.cert,
      ...LOGIN,
    };
    expect(await verdict(image(other.host), mirror)).toMatch(/^forbidden/);
    expect(other.seen.map(({ authorization }) => authorization)).toEqual([undefined]);
  });

  test('with a private CA is unreachable without it, and its token server must use TLS too', async () => {
    const authority = await createAuthority('test');
    const tokens = await serve(() => [200, { token: 't' }]);
    const challenge = [
      401,
      '',
      { 'www-authenticate': `Bearer realm="http://${tokens.host}/token",service="s"` },
    ];
    const { host } = await serve(
      () => challenge,
      await issue(authority, { commonName: 'mirror', names: ['127.0.0.1'] }),
    );
    const registry = { host, insecure: false };
    expect(await verdict(image(host), { registry })).toMatch(/^unreachable: TLS with/);
    expect(await verdict(image(host), { registry, ca: authority.cert, ...LOGIN })).toMatch(
      /^forbidden: .*without TLS/,
    );
    expect(tokens.seen).toEqual([]);
  });

  test('must have the right architecture, in a lone manifest or in an index', async () => {
    const lone = await serve(plainImage);
    expect(await atMirror(lone.host, { architectures: ['arm64'] })).toBe(
      'invalid: it is there for linux/amd64, but not for linux/arm64',
    );
    const index = { manifests: [{ digest: 'sha256:a1', platform: AMD64 }] };
    const hollow = await serve(({ url }) => (url.endsWith('3.10') ? [200, index] : [404]));
    expect(await atMirror(hollow.host)).toMatch(/^missing/);
  });

  test('is asked for both architectures when two pools list the same image', async () => {
    const { host } = await serve(plainImage);
    const both = [image(host), image(host, { architectures: ['arm64'] })];
    expect(await verdict(both, { registry: { host, insecure: true } })).toMatch(/not for linux\/arm64/);
  });

  test('is asked by digest where an override has one', async () => {
    const { host, seen } = await serve(plainImage);
    await atMirror(host, { destination: `${host}/base/pause:3.10@sha256:d1` });
    expect(seen[0].url).toBe('/v2/base/pause/manifests/sha256:d1');
  });

  test.each([
    [[200, '<html>Sign in</html>'], /^unreachable: .*does not answer as a registry/],
    [[503], /^unreachable: .*answered 503/],
    [[302, '', { location: '/again' }], /^unreachable: the redirects/],
    [[403], /^forbidden/],
  ])('that answers %j', async (answer, expected) => {
    expect(await atMirror((await serve(() => answer)).host)).toMatch(expected);
  });

  test('that is down is one finding, which names all that it holds', async () => {
    const { host, server } = await serve(plainImage);
    server.close();
    const images = [image(host), image(host, { destination: `${host}/etcd:3.5` })];
    const findings = artifactFindings(
      await probeArtifacts(testRuntime(), images, { registry: { host, insecure: true } }),
    );
    expect(findings).toEqual([
      expect.objectContaining({
        message: expect.stringMatching(/pause:3.10 is unreachable[^]*etcd:3.5/),
        remedy: expect.stringContaining('waive this check'),
      }),
    ]);
  });
});

test('with the mirror out of reach, checksums come from their publishers only if the check is waived', async () => {
  const [mirror, publisher] = [await serve(() => [403]), await serve(() => [200, 'ab'.repeat(32)])];
  const [destination, checksum] = [`http://${mirror.host}/kubelet`, `http://${mirror.host}/kubelet.sha256`];
  const artifacts = [
    { kind: 'download', destination, checksum },
    { kind: 'checksum', destination: checksum, source: `http://${publisher.host}/kubelet.sha256` },
  ];
  const runtime = testRuntime({ env: { PROJECT: 'demo' }, cwd: scratch() });
  const read = async (waive) =>
    pinDownloads(openSession('up', await loadSpec({ waive }, runtime), runtime), artifacts);
  expect((await read([])).findings[0].message).toContain(mirror.host);
  expect(publisher.seen).toEqual([]);
  expect((await read(['artifacts'])).checksums).toEqual({ [destination]: 'ab'.repeat(32) });
});

describe('a file mirror', () => {
  const download = (host) => ({
    kind: 'download',
    destination: `http://${host}/kubelet`,
    checksum: `http://${host}/kubelet.sha256`,
  });

  test('that does not know HEAD is asked for one byte', async () => {
    const { host, seen } = await serve(({ method, headers }) =>
      method === 'HEAD' ? [405] : [headers.range ? 206 : 500, 'x'],
    );
    expect(await verdict(download(host))).toBe('present');
    expect(seen.map(({ method }) => method)).toEqual(['HEAD', 'GET']);
  });

  test('that answers every path with a page has neither the file nor its checksum', async () => {
    const { host } = await serve(() => [200, '<html>Sign in</html>', { 'content-type': 'text/html' }]);
    const checksum = { kind: 'checksum', destination: download(host).checksum };
    expect(await verdict(download(host))).toMatch(/^invalid: .*web page/);
    expect(await verdict([checksum, download(host)])).toBe('invalid: it holds no SHA-256 for kubelet');
  });
});

test.each(['basic', 'token'])(
  '%s authentication tells a wrong password from a missing image',
  async (auth) => {
    const box = await project({}, { registry: { auth, ...LOGIN }, missing: ['^etcd:'] });
    async function statuses(password) {
      const registry = { host: box.env.KUBEROLL_REGISTRY, username: LOGIN.username, password };
      const { artifacts } = await operator(box, { registry }).artifacts(
        { check: true },
        { env: { KUBEROLL_REGISTRY: '' } },
      );
      return Object.fromEntries(
        artifacts.filter(({ kind }) => kind === 'image').map(({ name, status }) => [name, status]),
      );
    }
    expect(await statuses(LOGIN.password)).toMatchObject({ pause: 'present', etcd: 'missing' });
    expect(await statuses('wrong')).toMatchObject({ pause: 'forbidden', etcd: 'forbidden' });
  },
);

test('with any one artifact taken away, `up` is refused, names just that one, and writes nothing', async () => {
  const box = await project();
  const { artifacts } = await box.artifacts({ version: OLD });
  expect(artifacts).toHaveLength(19);
  for (const { kind, source, destination } of artifacts) {
    const path = kind === 'image' ? source.replace('registry.k8s.io/', '') : source.split('/').at(-1);
    const putBack = box.withhold(`${kind === 'image' ? '^' : '/'}${path.replaceAll('.', '\\.')}$`);
    expect(await refusals(box, () => box.up())).toEqual([
      expect.stringContaining(`artifacts: ${destination} is missing`),
    ]);
    putBack();
  }
});

test('where only the VMs can reach the registry, the check can be waived', async () => {
  const box = await project();
  box.fault({ api: 'registry', match: '.', status: 403, times: 999 });
  expect(await refusals(box, () => box.up())).toEqual([expect.stringMatching(/^artifacts: .* is forbidden/)]);
  expect((await box.up({ waive: ['artifacts'] })).status).toBe('done');
});
