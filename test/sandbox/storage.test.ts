import { Readable } from 'node:stream';
import { PassThroughClient } from 'google-auth-library';
import { storage_v1 } from 'googleapis/build/src/apis/storage/v1.js';
import { startSandbox } from '../support/sandbox.ts';
import { request, until } from './client.ts';

const UNIFORM = { uniformBucketLevelAccess: { enabled: true } };
const SCOPE = 'https://www.googleapis.com/auth/';

let box, bucket;
beforeEach(async () => {
  box = await startSandbox({ newAccountSeconds: 0 });
  await request('POST', `${box.urls.storage}/storage/v1/b?project=demo`, {
    name: 'state',
    iamConfiguration: UNIFORM,
  });
  bucket = `${box.urls.storage}/storage/v1/b/state`;
});
afterEach(() => box.close());

const upload = (name, text, query = '', headers = {}) =>
  request(
    'POST',
    `${box.urls.storage}/upload/storage/v1/b/state/o?uploadType=media&name=${name}${query}`,
    text,
    headers,
  );

async function newAccount(accountId) {
  return (await request('POST', `${box.urls.iam}/v1/projects/demo/serviceAccounts`, { accountId })).body
    .email;
}

const as = (email, scope = 'cloud-platform') => ({
  authorization: `Bearer ${box.world.compute.project.issueToken({ email, scopes: [SCOPE + scope] })}`,
});

test('an object works as a lock', async () => {
  const { generation } = (await upload('lock', 'mine', '&ifGenerationMatch=0')).body;
  expect((await upload('lock', 'theirs', '&ifGenerationMatch=0')).status).toBe(412);
  const renewed = await upload('lock', 'still mine', `&ifGenerationMatch=${generation}`);
  const release = async (at) => (await request('DELETE', `${bucket}/o/lock?ifGenerationMatch=${at}`)).status;
  expect((await request('DELETE', bucket)).status).toBe(409);
  expect([await release(generation), await release(renewed.body.generation), await release(0)]).toEqual([
    412, 204, 404,
  ]);
});

test("Google's client uploads bytes and gets the same back, and must page to list them", async () => {
  const rootUrl = `${box.urls.storage}/`;
  const { objects } = new storage_v1.Storage({ rootUrl, auth: new PassThroughClient() });
  const content = Buffer.from(Array.from({ length: 1024 }, (_, index) => index % 256));
  for (const name of ['a/1', 'a/2', 'a/3', 'b']) {
    await objects.insert(
      { bucket: 'state', requestBody: { name }, media: { body: Readable.from([content]) } },
      { rootUrl },
    );
  }
  const { data } = await objects.get(
    { bucket: 'state', object: 'a/1', alt: 'media' },
    { responseType: 'arraybuffer' },
  );
  expect(Buffer.from(data).equals(content)).toBe(true);
  const first = (await objects.list({ bucket: 'state', prefix: 'a/' })).data;
  const second = (await objects.list({ bucket: 'state', prefix: 'a/', pageToken: first.nextPageToken })).data;
  expect([first, second].map(({ items }) => items.map(({ name }) => name))).toEqual([
    ['a/1', 'a/2'],
    ['a/3'],
  ]);
});

test("a VM reads only what its account's bindings and its scopes allow", async () => {
  const [master, node] = [await newAccount('the-master'), await newAccount('the-node')];
  for (const name of ['pki%2Fca.key', 'journal']) await upload(name, 'secret');
  const condition = {
    title: 'pki',
    expression: 'resource.name.startsWith("projects/_/buckets/state/objects/pki/")',
  };
  const bindings = [{ role: 'roles/storage.objectViewer', members: [`serviceAccount:${master}`], condition }];
  const read = async (name, headers) =>
    (await request('GET', `${bucket}/o/${name}?alt=media`, undefined, headers)).status;

  // Until the bucket's first policy is replaced, any VM with the default account can read it.
  const anyVm = as(box.world.compute.project.defaultAccount, 'devstorage.read_only');
  expect(await read('pki%2Fca.key', anyVm)).toBe(200);
  expect((await request('PUT', `${bucket}/iam`, { bindings })).status).toBe(400);
  expect((await request('PUT', `${bucket}/iam`, { version: 3, bindings })).status).toBe(200);

  expect(await read('pki%2Fca.key', as(master))).toBe(200);
  for (const refused of [anyVm, as(node), as(master, 'compute')])
    expect(await read('pki%2Fca.key', refused)).toBe(403);
  expect([await read('journal', as(master)), (await upload('pki%2Fx', '', '', as(master))).status]).toEqual([
    403, 403,
  ]);
});

test('a policy is not written over a newer one', async () => {
  const { body: policy } = await request('GET', `${bucket}/iam`);
  const write = async () => (await request('PUT', `${bucket}/iam`, policy)).status;
  expect([await write(), await write()]).toEqual([200, 412]);
});

test('a new service account is unknown for a while', async () => {
  box.world.scenario.newAccountSeconds = 3600;
  const email = await newAccount('newcomer');
  const bind = () =>
    request('PUT', `${bucket}/iam`, {
      bindings: [{ role: 'roles/storage.objectViewer', members: [`serviceAccount:${email}`] }],
    });
  expect((await request('GET', `${box.urls.iam}/v1/projects/-/serviceAccounts/${email}`)).status).toBe(404);
  expect((await bind()).body.error.message).toMatch(/does not exist/);
  box.world.compute.project.accounts.get(email).visibleAt = Date.now() + 20;
  await until(async () => (await bind()).status === 200);
});

test("somebody else's bucket holds its name, and cannot be read", async () => {
  box.addBucket({ name: 'taken' }, '999');
  expect(
    (await request('POST', `${box.urls.storage}/storage/v1/b?project=demo`, { name: 'taken' })).status,
  ).toBe(409);
  expect((await request('GET', `${box.urls.storage}/storage/v1/b/taken`)).status).toBe(403);
});

test('the permission test leaves out what is denied', async () => {
  box.deny('compute.disks.create');
  const permissions = ['compute.disks.create', 'compute.disks.get'];
  const { body } = await request(
    'POST',
    `${box.urls.cloudresourcemanager}/v1/projects/demo:testIamPermissions`,
    { permissions },
  );
  expect([body, box.requests.at(-1).mutating]).toEqual([{ permissions: ['compute.disks.get'] }, false]);
});
