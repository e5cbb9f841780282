import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { list } from 'tar';
import { scratch } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { request } from './client.ts';

const accept = 'application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json';

test.each([
  ['v1.5.0', 'sha1', 'configure-vm.sh'],
  ['v1.34.3', 'sha512', 'gci/configure.sh'],
])('the tarball of %s matches its .%s and holds %s', async (version, algorithm, script) => {
  const box = await startSandbox();
  const url = `${box.urls.release}/release/${version}/kubernetes.tar.gz`;
  const content = Buffer.from(await (await fetch(url)).arrayBuffer());
  expect((await request('GET', `${url}.${algorithm}`)).body.trim()).toBe(
    createHash(algorithm).update(content).digest('hex'),
  );
  const [file, paths] = [join(scratch(), 'release.tgz'), []];
  writeFileSync(file, content);
  await list({ file, strict: true, onReadEntry: ({ path }) => void paths.push(path) });
  expect(paths).toContain(`kubernetes/cluster/gce/${script}`);
});

test('what no release has is a 404, and so is what has been taken away', async () => {
  const box = await startSandbox({ missing: ['kubectl$'] });
  const status = async (path) =>
    (await request('HEAD', `${box.urls.downloads}/dl.k8s.io/release/${path}`)).status;
  for (const path of [
    'v1.5.99/kubernetes.tar.gz',
    'v1.5.0/kubernetes.tar.gz.sha512',
    'v1.34.3/kubernetes-salt.tar.gz',
    'v1.34.3/bin/linux/amd64/kubectl',
  ]) {
    expect([path, await status(path)]).toEqual([path, 404]);
  }
  expect([await status('v1.34.3/bin/linux/arm64/kubelet'), await status('stable.txt')]).toEqual([200, 200]);
});

test('the registry gives a token for one repository, to one who has the password', async () => {
  const box = await startSandbox({
    registry: { auth: 'token', username: 'me', password: 'pw', architectures: ['arm64'] },
  });
  const manifest = (image, token) =>
    request('GET', `${box.urls.registry}/v2/${image.replace(':', '/manifests/')}`, undefined, {
      accept,
      authorization: `Bearer ${token}`,
    });
  const [, realm, scope] = /realm="(.*?)".*scope="(.*?)"/.exec(
    (await manifest('pause:3.10', '')).headers.get('www-authenticate'),
  );
  const login = (secret) =>
    request('GET', `${realm}?scope=${scope}`, undefined, { authorization: `Basic ${btoa(secret)}` });
  expect((await login('me:wrong')).status).toBe(401);

  const { token } = (await login('me:pw')).body;
  const [child, ...others] = (await manifest('pause:3.10', token)).body.manifests;
  expect([child.platform.architecture, others]).toEqual(['arm64', []]);
  expect((await manifest(`pause:${child.digest}`, token)).headers.get('docker-content-digest')).toBe(
    child.digest,
  );
  expect((await manifest('etcd:3.5.21-0', token)).status).toBe(401);
  box.withhold('^pause:');
  expect((await manifest('pause:3.10', token)).status).toBe(404);
});
