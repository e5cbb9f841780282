import { createRequire } from 'node:module';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { Compute } from '../../src/gce/compute.ts';
import { Google } from '../../src/gce/google.ts';
import { templateOf } from '../sandbox/client.ts';
import { scratch } from '../support/cli.ts';
import { testRuntime, virtualClock } from '../support/runtime.ts';
import { startSandbox } from '../support/sandbox.ts';

const TEMPLATES = 'projects/demo/global/instanceTemplates';
const SECRET = 'Zk3vQ9xW2mP7rT5yB8nC4dF6hJ1sL0aE';

function computeWith(env) {
  const runtime = testRuntime({ env, clock: virtualClock() });
  return Object.assign(new Compute(new Google(env), runtime), { events: runtime.events });
}

const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** For answers that the sandbox, which follows today's API, would never give. */
async function stub(answer) {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request, await text(request));
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: `${url}/compute/v1/`,
    CLOUDSDK_AUTH_DISABLE_CREDENTIALS: 'true',
  };
}

const posts = (box) =>
  box.requests.filter(({ method, path }) => method === 'POST' && path.includes('instanceTemplates'));

test.each([
  [{ status: 503 }],
  [{ status: 429 }],
  [{ status: 403, reason: 'rateLimitExceeded' }],
  [{ status: 400, reason: 'resourceNotReady' }],
  [{ lost: true }],
])('%j is tried again under the same request id, and carried out once', async (fault) => {
  const box = await startSandbox({ faults: [{ match: 'POST .*/instanceTemplates', times: 2, ...fault }] });

  await computeWith(box.env).insert(TEMPLATES, templateOf('one'));

  const ids = posts(box).map(({ path }) => /requestId=([\da-f-]{36})/.exec(path)[1]);
  expect([ids.length, new Set(ids).size, box.list('instanceTemplates').length]).toEqual([3, 1, 1]);
});

test.each([
  [{ status: 400, reason: 'invalid' }, 'rejected'],
  [{ status: 403, reason: 'forbidden' }, 'forbidden'],
  [{ status: 403, reason: 'quotaExceeded' }, 'quota'],
  [{ status: 413, reason: 'fieldSizeTooLarge' }, 'too-large'],
])('%j is tried once', async (fault, code) => {
  const box = await startSandbox({ faults: [{ match: 'POST .*/instanceTemplates', ...fault }] });
  await expect(computeWith(box.env).insert(TEMPLATES, templateOf('one'))).rejects.toMatchObject({ code });
  expect(posts(box)).toHaveLength(1);
});

test('a server that drops the very first connections is waited for', async () => {
  const box = await startSandbox({ faults: [{ match: 'instanceTemplates', lost: true, times: 5 }] });
  expect(await computeWith(box.env).list(TEMPLATES)).toEqual([]);
});

test('a rate limit is waited out for more than the minute in which it refills, and not for ever', async () => {
  const box = await startSandbox({
    faults: [{ match: 'instanceTemplates', status: 403, reason: 'rateLimitExceeded' }],
  });
  const compute = computeWith(box.env);

  await expect(compute.list(TEMPLATES)).rejects.toMatchObject({ code: 'rate-limited' });
  expect(compute.events.reduce((total, { delayMs }) => total + delayMs, 0)).toBeGreaterThan(60_000);
});

test('short pages are followed to the end', async () => {
  const box = await startSandbox();
  const compute = computeWith(box.env);
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names) await compute.insert(TEMPLATES, templateOf(name));

  expect((await compute.list(TEMPLATES)).map(({ name }) => name)).toEqual(names);
  expect(box.requests.filter(({ path }) => path.includes('pageToken')).length).toBeGreaterThan(0);
});

test('an operation that is DONE with an error is a failure', async () => {
  const operation = {
    name: 'op',
    selfLink: 'https://www.googleapis.com/compute/v1/projects/demo/global/operations/op',
  };
  const error = { errors: [{ code: 'QUOTA_EXCEEDED', message: "Quota 'INSTANCE_TEMPLATES' exceeded." }] };
  const env = await stub(({ url }) => [
    200,
    url.includes('/wait') ? { ...operation, status: 'DONE', error } : { ...operation, status: 'RUNNING' },
  ]);

  await expect(computeWith(env).insert(TEMPLATES, templateOf('one'))).rejects.toMatchObject({
    code: 'quota',
    message: expect.stringContaining('INSTANCE_TEMPLATES'),
  });
});

test('an operation that fails for a passing reason is asked for again, under a new id', async () => {
  const ids = [];
  const error = { errors: [{ code: 'RESOURCE_NOT_READY', message: 'Busy.' }] };
  const env = await stub(({ url }) => {
    ids.push(/requestId=([\w-]+)/.exec(url)[1]);
    return [200, { status: 'DONE', ...(ids.length < 3 && { error }) }];
  });

  await computeWith(env).insert(TEMPLATES, templateOf('one'));

  expect(new Set(ids).size).toBe(3);
});

test('a field newer than the client library survives a read and a write', async () => {
  const template = templateOf('one', [], { inventedNextYear: { level: 3 } });
  let sent;
  const env = await stub(({ method }, body) => {
    if (method === 'POST') sent = JSON.parse(body);
    return [200, method === 'GET' ? template : { status: 'DONE' }];
  });
  const compute = computeWith(env);

  await compute.insert(TEMPLATES, await compute.get(`${TEMPLATES}/one`));

  expect(sent).toEqual(template);
});

test.each([
  `Invalid value for field 'resource.properties.metadata.items[0].value': 'TOKEN: '${SECRET}''. Too long.`,
  `Could not parse near ${SECRET}`,
  `Unexpected input: ${SECRET.slice(0, 20)}...`,
])('no part of an error repeats a secret, even from %j', async (message) => {
  const env = await stub(() => [400, { error: { message, errors: [{ reason: 'invalid' }] } }]);
  const items = [{ key: 'kube-env', value: `TOKEN: '${SECRET}'` }];

  const error = await computeWith(env)
    .insert(TEMPLATES, templateOf('one', items))
    .catch((thrown) => thrown);

  expect(error.code).toBe('rejected');
  expect(inspect(error, { depth: 10, showHidden: true })).not.toContain(SECRET.slice(0, 12));
});

test('a request that is never answered meets its deadline, and one that is interrupted ends at once', async () => {
  const env = await stub(() => new Promise(() => {}));
  const send = ({ auth, ...options }) => auth.request({ url: env.url, ...options });
  const google = new Google(env);

  await expect(
    google.call(testRuntime({ clock: virtualClock() }), { what: 'wait', timeoutMs: 50 }, send),
  ).rejects.toThrow(/timed out/);
  await expect(
    google.call(testRuntime({ signal: AbortSignal.timeout(50) }), { what: 'wait' }, send),
  ).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('Application Default Credentials are used, and a token that lapses is replaced once', async () => {
  const seen = [];
  let issued = 0;
  const { url, CLOUDSDK_AUTH_DISABLE_CREDENTIALS, ...endpoint } = await stub(({ url: path, headers }) => {
    if (path === '/token')
      return [200, { access_token: `token-${++issued}`, expires_in: 3600, token_type: 'Bearer' }];
    seen.push(headers.authorization);
    return seen.length === 2 ? [200, { name: 'one' }] : [401, { error: { message: 'Invalid Credentials' } }];
  });
  const dir = scratch({ subject: 'an identity from elsewhere' });
  // Of the kinds of credentials file, this is the one that names its own token endpoint.
  const credentials = {
    type: 'external_account',
    audience: 'pool',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file: join(dir, 'subject') },
  };
  const compute = computeWith({
    ...endpoint,
    GOOGLE_APPLICATION_CREDENTIALS: join(scratch({ 'key.json': JSON.stringify(credentials) }), 'key.json'),
  });

  expect(await compute.get(`${TEMPLATES}/one`)).toEqual({ name: 'one' });
  await expect(compute.get(`${TEMPLATES}/one`)).rejects.toMatchObject({ code: 'unauthenticated' });
  expect(seen).toEqual(['Bearer token-1', 'Bearer token-2', 'Bearer token-2', 'Bearer token-3']);
});

test('a damaged key file is reported without being quoted', async () => {
  const dir = scratch({ 'key.json': `{"private_key": ${SECRET}` });
  const env = {
    ...(await stub(() => [500, {}])),
    CLOUDSDK_AUTH_DISABLE_CREDENTIALS: '',
    GOOGLE_APPLICATION_CREDENTIALS: join(dir, 'key.json'),
  };

  const error = await computeWith(env)
    .get(`${TEMPLATES}/one`)
    .catch((thrown) => thrown);

  expect(error.code).toBe('no-credentials');
  expect(error.message).not.toContain(SECRET.slice(0, 6));
});

test('an API that is off is named, with the command that turns it on', async () => {
  const box = await startSandbox({ disabledApis: ['compute.googleapis.com'] });
  await expect(computeWith(box.env).list(TEMPLATES)).rejects.toMatchObject({
    remedy: expect.stringContaining('gcloud services enable compute.googleapis.com'),
  });
});

test("the google-gax that we pin is the one that Compute's client uses", () => {
  const ours = createRequire(import.meta.url);
  const theirs = createRequire(ours.resolve('@google-cloud/compute'));
  expect(theirs.resolve('google-gax')).toBe(ours.resolve('google-gax'));
});
