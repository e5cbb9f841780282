import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { KubeEnvRelease } from '../../src/boot/kube-env/release.ts';
import { ReleaseSite } from '../../src/release/site.ts';
import { testRuntime } from '../support/runtime.ts';

const hashOf = (algorithm, text) => createHash(algorithm).update(text).digest('hex');

async function versionKeys(served) {
  const server = createServer(({ url }, response) => {
    if (url.endsWith('.sha1')) response.statusCode = 404;
    response.end(url.endsWith('.sha512') ? hashOf('sha512', 'tarball') : served);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const env = { KUBEROLL_RELEASE_URL: `http://127.0.0.1:${server.address().port}` };
  const release = new KubeEnvRelease('v1.18.20', new ReleaseSite(testRuntime()), { env, declared: false });
  return release.versionKeys(new Map()).finally(() => server.close().closeAllConnections());
}

test('1.18 publishes only a SHA-512, and its scripts get the SHA-1 of the bytes that match it', async () => {
  expect((await versionKeys('tarball')).SERVER_BINARY_TAR_HASH).toBe(hashOf('sha1', 'tarball'));
  await expect(versionKeys('damaged')).rejects.toMatchObject({ code: 'bad-release' });
});
