import { randomUUID } from 'node:crypto';
import { startSandbox } from '../support/sandbox.ts';
import { computeOf, IMAGE, instanceOf, REGION, request, templateOf, ZONE } from './client.ts';

const TEMPLATES = 'global/instanceTemplates';
const INSTANCES = `${ZONE}/instances`;

let box, compute;
beforeEach(async () => {
  box = await startSandbox({ metadataLimit: 32_768, bootSeconds: 0 });
  compute = computeOf(box);
});
afterEach(() => box.close());

const value = (key, text) => ({ key, value: text });

describe('a template', () => {
  test('is taken with a value of exactly the limit, and read back with fields that were not sent', async () => {
    await compute.change(
      'POST',
      TEMPLATES,
      templateOf('t', [value('a', 'x'.repeat(32_768))], { labels: {} }),
    );
    const { id, properties } = await compute.get(`${TEMPLATES}/t`);
    expect(String(Number(id))).not.toBe(id);
    expect(properties).not.toHaveProperty('labels');
    expect(properties.disks[0]).toMatchObject({
      kind: 'compute#attachedDisk',
      deviceName: 'persistent-disk-0',
    });
    expect(properties.networkInterfaces[0].network).toMatch(/^https:\/\/www.googleapis.com\//);
  });

  test.each([
    [
      'one byte too many',
      templateOf('t', [value('a', ''), value('b', 'x'.repeat(32_769))]),
      413,
      /items\[1\]\.value/,
    ],
    ['too many bytes in fewer characters', templateOf('t', [value('a', 'é'.repeat(16_385))]), 413, /32770/],
    [
      'too much in all',
      templateOf(
        't',
        Array.from({ length: 16 }, (_, n) => value(`k${n}`, 'x'.repeat(32_768))),
      ),
      413,
      /524288/,
    ],
    ['a key twice', templateOf('t', [value('a', ''), value('a', '')]), 400, /duplicate/],
    ['a key with a dot', templateOf('t', [value('a.b', '')]), 400, /key/],
    ['a name that ends in a hyphen', templateOf('t-'), 400, /regex/],
    ['a name of 64 characters', templateOf('t'.repeat(64)), 400, /regex/],
    ['an unknown field', templateOf('t', [], { machinetype: 'x' }), 400, /Unknown name "machinetype"/],
    ['a field of the wrong type', templateOf('t', [], { canIpForward: 'true' }), 400, /bool/],
    [
      'an unknown enum value',
      templateOf('t', [], { scheduling: { onHostMaintenance: 'MOVE' } }),
      400,
      /MIGRATE/,
    ],
    [
      'a URL for its machine type',
      templateOf('t', [], { machineType: `${ZONE}/machineTypes/e2-small` }),
      400,
      /not a URL/,
    ],
    [
      'a bare name for its network',
      templateOf('t', [], { networkInterfaces: [{ network: 'default' }] }),
      400,
      /malformed/,
    ],
    ['no body', '""', 400, /Required/],
  ])('is refused with %s', async (_, body, status, message) => {
    const reply = await compute.call('POST', TEMPLATES, body);
    expect([reply.status, reply.body.error.message]).toEqual([status, expect.stringMatching(message)]);
    expect(box.list('instanceTemplates')).toEqual([]);
  });

  test('cannot be edited', async () => {
    await compute.change('POST', TEMPLATES, templateOf('t'));
    expect((await compute.call('PATCH', `${TEMPLATES}/t`, {})).status).toBe(404);
    expect((await compute.call('POST', TEMPLATES, templateOf('t'))).reason).toBe('alreadyExists');
  });
});

describe('operations', () => {
  test('a repeated requestId gets the first operation, even one that failed', async () => {
    const path = `${INSTANCES}?requestId=${randomUUID()}`;
    const restock = box.stockout();
    const first = await compute.change('POST', path, instanceOf('vm'));
    restock();
    expect(first).toMatchObject({
      httpErrorStatusCode: 503,
      error: { errors: [{ code: 'ZONE_RESOURCE_POOL_EXHAUSTED' }] },
    });
    expect(await compute.change('POST', path, instanceOf('vm'))).toEqual(first);
    expect(box.list('instances')).toEqual([]);
  });

  test('a wait may come back with nothing done', async () => {
    const { body } = await compute.call('POST', TEMPLATES, templateOf('t'));
    const wait = async () =>
      (await compute.call('POST', `global/operations/${body.name}/wait?`, '""')).body.status;
    expect([body.status, await wait(), await wait()]).toEqual(['RUNNING', 'RUNNING', 'DONE']);
  });

  test.each(['requestId=00000000-0000-0000-0000-000000000000', 'requestId=abc', 'validate=true'])(
    '%s is refused',
    async (query) => {
      expect((await compute.call('POST', `${TEMPLATES}?${query}`, templateOf('t'))).status).toBe(400);
    },
  );
});

describe('lists', () => {
  const names = (reply) => reply.items?.map(({ name }) => name);
  beforeEach(async () => {
    for (const name of ['kube-a', 'kube-b', 'my-kube-c'])
      await compute.change('POST', INSTANCES, instanceOf(name, { labels: { last: name.at(-1) } }));
  });

  test('come in short pages, and leave out what is empty', async () => {
    const first = await compute.get(`${INSTANCES}?maxResults=500`);
    const second = await compute.get(`${INSTANCES}?pageToken=${first.nextPageToken}`);
    expect([names(first), names(second), second.nextPageToken]).toEqual([
      ['kube-a', 'kube-b'],
      ['my-kube-c'],
      undefined,
    ]);
    expect(await compute.get(TEMPLATES)).not.toHaveProperty('items');
    const { items } = await compute.get('aggregated/instances');
    expect([items[ZONE].instances.length, items['zones/us-central1-a'].warning.code]).toEqual([
      2,
      'NO_RESULTS_ON_PAGE',
    ]);
  });

  test.each([
    ['name eq "kube-.*"', ['kube-a', 'kube-b']],
    ['(name eq "(kube|x)-.*") (name ne .*a)', ['kube-b']],
    ['labels.last = a OR labels.last = "c"', ['kube-a', 'my-kube-c']],
    ['status = RUNNING AND name != kube-a', ['kube-b', 'my-kube-c']],
    ['labels.other:*', undefined],
  ])('obey the filter %s', async (filter, expected) => {
    expect(names(await compute.get(`${INSTANCES}?filter=${encodeURIComponent(filter)}`))).toEqual(expected);
  });

  test.each(['name', 'name eq "("', '(name eq a) (status = RUNNING)'])(
    'refuse the filter %s',
    async (filter) => {
      expect((await compute.call('GET', `${INSTANCES}?filter=${encodeURIComponent(filter)}`)).status).toBe(
        400,
      );
    },
  );

  test('give only the fields asked for', async () => {
    const reply = await compute.get(`${INSTANCES}?maxResults=1&fields=items(name,labels/last)`);
    expect(reply).toEqual({ items: [{ name: 'kube-a', labels: { last: 'a' } }] });
  });
});

describe('an instance', () => {
  const VM = `${INSTANCES}/vm`;
  const withNic = (nic, name = 'vm') => instanceOf(name, { networkInterfaces: [nic] });

  test('cannot be made again from what was read back', async () => {
    await compute.change('POST', INSTANCES, withNic({ accessConfigs: [{}] }));
    const before = await compute.get(VM);
    expect(before.disks[0]).not.toHaveProperty('initializeParams');
    await compute.change('DELETE', VM);
    expect((await compute.call('POST', INSTANCES, before)).body.error.message).toMatch(
      /disks\/vm' was not found/,
    );
    const again = await compute.call('POST', INSTANCES, { ...before, disks: instanceOf('vm').disks });
    expect(again.body.error.message).toMatch(/external IP address .* was not found/);
  });

  test('keeps a reserved address and a data disk, which nothing else can take or delete meanwhile', async () => {
    await compute.change('POST', `${REGION}/addresses`, { name: 'ip', addressType: 'INTERNAL' });
    await compute.change('POST', `${ZONE}/disks`, { name: 'data', sizeGb: 20 });
    const { address } = await compute.get(`${REGION}/addresses/ip`);
    const body = withNic({ networkIP: address });
    body.disks.push({ source: `${ZONE}/disks/data` });
    await compute.change('POST', INSTANCES, body);
    for (const path of [`${REGION}/addresses/ip`, `${ZONE}/disks/data`, 'global/networks/default']) {
      expect((await compute.call('DELETE', path)).reason).toBe('resourceInUseByAnotherResource');
    }
    expect((await compute.call('POST', INSTANCES, withNic({ networkIP: address }, 'other'))).reason).toBe(
      'ipInUseByAnotherResource',
    );
    await compute.change('DELETE', VM);
    expect(box.list('disks')).toMatchObject([{ name: 'data', lastAttachTimestamp: expect.any(String) }]);
    await compute.change('POST', INSTANCES, body);
    expect(await compute.get(`${REGION}/addresses/ip`)).toMatchObject({ status: 'IN_USE' });
  });

  test('takes new metadata only with the current fingerprint, and whole', async () => {
    await compute.change('POST', INSTANCES, instanceOf('vm', { metadata: { items: [value('a', '1')] } }));
    const { fingerprint } = (await compute.get(VM)).metadata;
    await compute.change('POST', `${VM}/setMetadata`, { fingerprint, items: [value('b', '2')] });
    expect(box.metadata(box.get('instances', 'vm'))).toEqual({ b: '2' });
    expect((await compute.call('POST', `${VM}/setMetadata`, { fingerprint })).status).toBe(412);
  });

  test('that is protected can be reset but not deleted', async () => {
    await compute.change('POST', INSTANCES, instanceOf('vm', { deletionProtection: true }));
    await compute.change('POST', `${VM}/reset`);
    expect([(await compute.call('DELETE', VM)).status, box.bootCounts()]).toEqual([400, { vm: 2 }]);
  });

  test('needs an image of its own architecture', async () => {
    const reply = await compute.call(
      'POST',
      INSTANCES,
      instanceOf('vm', { machineType: `${ZONE}/machineTypes/t2a-standard-2` }),
    );
    expect(reply.body.error.message).toMatch(/architecture/);
  });

  test('over quota fails in its operation, and the region says why', async () => {
    box.setQuota('CPUS', 3);
    await compute.change('POST', INSTANCES, instanceOf('one'));
    expect((await compute.change('POST', INSTANCES, instanceOf('two'))).error.errors[0].code).toBe(
      'QUOTA_EXCEEDED',
    );
    expect((await compute.get(REGION)).quotas).toContainEqual({ metric: 'CPUS', limit: 3, usage: 2 });
  });
});

test('an image family moves on when an image is published', async () => {
  box.publishImage('debian-cloud', 'debian-12', 'debian-12-later');
  expect((await request('GET', `${box.urls.compute}/compute/v1/${IMAGE}`)).body.name).toBe('debian-12-later');
});

test('a denied permission is named', async () => {
  box.deny('compute.instanceTemplates.create');
  const { status, body } = await compute.call('POST', TEMPLATES, templateOf('t'));
  expect([status, body.error.message]).toEqual([
    403,
    expect.stringContaining('compute.instanceTemplates.create'),
  ]);
});

test('a load balancer comes apart only from the front, and a deleted VM leaves it', async () => {
  const chain = [
    [`${ZONE}/instanceGroups`, {}],
    [`${REGION}/healthChecks`, { type: 'TCP', tcpHealthCheck: { port: 443 } }],
    [
      `${REGION}/backendServices`,
      { healthChecks: [`${REGION}/healthChecks/lb`], backends: [{ group: `${ZONE}/instanceGroups/lb` }] },
    ],
    [`${REGION}/forwardingRules`, { backendService: `${REGION}/backendServices/lb`, ports: ['443'] }],
  ] as const;
  for (const [path, body] of chain) await compute.change('POST', path, { name: 'lb', ...body });
  await compute.change('POST', INSTANCES, instanceOf('vm'));
  await compute.change('POST', `${ZONE}/instanceGroups/lb/addInstances`, {
    instances: [{ instance: `${INSTANCES}/vm` }],
  });
  expect((await compute.get(`${ZONE}/instanceGroups/lb`)).size).toBe(1);
  await compute.change('DELETE', `${INSTANCES}/vm`);
  await compute.change('POST', INSTANCES, instanceOf('vm'));
  expect((await compute.get(`${ZONE}/instanceGroups/lb`)).size).toBe(0);

  for (const [path] of chain.slice(0, -1))
    expect((await compute.call('DELETE', `${path}/lb`)).reason).toBe('resourceInUseByAnotherResource');
  for (const [path] of chain.toReversed()) await compute.change('DELETE', `${path}/lb`);
  expect(box.list('instanceGroups')).toEqual([]);
});

test('subnetworks may not overlap, and alias ranges come out of the range that is named', async () => {
  const subnetwork = { name: 's', network: 'global/networks/default', ipCidrRange: '10.40.0.0/22' };
  const pods = (ipCidrRange) => ({ ...subnetwork, secondaryIpRanges: [{ rangeName: 'pods', ipCidrRange }] });
  for (const range of ['10.40.1.0/24', '10.244.0.0/14', '10.64.0.1/14']) {
    expect((await compute.call('POST', `${REGION}/subnetworks`, pods(range))).status).toBe(400);
  }
  await compute.change('POST', `${REGION}/subnetworks`, pods('10.64.0.0/23'));
  const nic = {
    subnetwork: `${REGION}/subnetworks/s`,
    aliasIpRanges: [{ subnetworkRangeName: 'pods', ipCidrRange: '/24' }],
  };
  const insert = (name) => compute.change('POST', INSTANCES, instanceOf(name, { networkInterfaces: [nic] }));
  await Promise.all([insert('a'), insert('b')]);
  await expect(insert('c')).rejects.toThrow(/exhausted/);
  const ranges = box.list('instances').map((vm) => vm.networkInterfaces[0].aliasIpRanges[0].ipCidrRange);
  expect(ranges).toEqual(['10.64.0.0/24', '10.64.1.0/24']);
});
