import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** A bare JSON client that hides nothing of the server's answers. `tls` holds ca, cert and key. */
export function httpsClient(server, tls, commonHeaders = {}) {
  const agent = new Agent({ ...tls, keepAlive: true });

  function open(method, path, body, type = 'application/json') {
    const content = body === undefined ? '' : JSON.stringify(body);
    const headers = { ...commonHeaders, 'content-type': type, 'content-length': Buffer.byteLength(content) };
    return new Promise((resolve, reject) => {
      request(server + path, { method, headers, agent }, resolve)
        .on('error', reject)
        .end(content);
    });
  }

  async function call(method, path, body, type) {
    const response = await open(method, path, body, type);
    const content = await text(response);
    const isJson = response.headers['content-type']?.startsWith('application/json');
    return {
      status: response.statusCode,
      headers: response.headers,
      body: isJson ? JSON.parse(content) : content,
    };
  }

  return {
    open,
    get: (path) => call('GET', path),
    post: (path, body) => call('POST', path, body),
    put: (path, body) => call('PUT', path, body),
    delete: (path, options) => call('DELETE', path, options),
    patch: (path, body, kind = 'merge') => call('PATCH', path, body, `application/${kind}-patch+json`),
    read: async (path) => (await call('GET', path)).body,
    /** The events of a watch as they arrive, in an array that grows. */
    async watch(path) {
      const events = [];
      const lines = createInterface({ input: await open('GET', path) });
      lines.on('line', (line) => events.push(JSON.parse(line))).on('error', () => {});
      return events;
    },
    close: () => agent.destroy(),
  };
}

/** Repeats `check` until it stops throwing, and returns its result. */
export async function eventually(check, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}
