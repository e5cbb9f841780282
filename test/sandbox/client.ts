import { setTimeout as sleep } from 'node:timers/promises';

export const ZONE = 'zones/us-central1-b';
export const REGION = 'regions/us-central1';
export const GROUP = `${ZONE}/instanceGroupManagers/kubernetes-minion-group`;
export const IMAGE = 'projects/debian-cloud/global/images/family/debian-12';

export async function request(method, url, body, headers = {}) {
  const isRaw = body === undefined || typeof body === 'string';
  const response = await fetch(url, { method, headers, body: isRaw ? body : JSON.stringify(body) });
  const text = await response.text();
  const json = response.headers.get('content-type')?.includes('json') && text ? JSON.parse(text) : undefined;
  const { status } = response;
  return { status, headers: response.headers, body: json ?? text, reason: json?.error?.errors?.[0].reason };
}

/** Plain HTTP to the Compute API, with paths from the project down. */
export function computeOf(box) {
  const call = (method, path, body) =>
    request(method, `${box.urls.compute}/compute/v1/projects/demo/${path}`, body);
  const below = (link) => link.split('/projects/demo/')[1];
  return {
    call,
    get: async (path) => (await call('GET', path)).body,
    /** Returns the finished operation. */
    async change(method, path, body) {
      const reply = await call(method, path, body);
      if (reply.status !== 200) throw new Error(reply.body.error.message);
      let operation = reply.body;
      while (operation.status !== 'DONE')
        operation = (await call('POST', `${below(operation.selfLink)}/wait`)).body;
      return operation;
    },
    members: async (group = GROUP) =>
      (await call('POST', `${group}/listManagedInstances`)).body.managedInstances ?? [],
  };
}

export const templateOf = (name, items = [], more = {}) => ({
  name,
  properties: {
    machineType: 'e2-standard-2',
    disks: [{ boot: true, autoDelete: true, initializeParams: { sourceImage: IMAGE } }],
    networkInterfaces: [{ network: 'global/networks/default' }],
    metadata: { items },
    ...more,
  },
});

export const instanceOf = (name, more = {}) => ({
  name,
  ...templateOf(name).properties,
  machineType: `${ZONE}/machineTypes/e2-standard-2`,
  ...more,
});

export async function until(probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(5)) {
    const answer = await probe();
    if (answer) return answer;
  }
  throw new Error(`It never happened: ${probe}`);
}
