import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { load as parseYaml } from 'js-yaml';
import { ProxyAgent, request } from 'undici';
import { messageOf } from '../../../src/core/errors.ts';
import { get } from './http.ts';
import type { Rig } from './rig.ts';
import type { Vm } from './vm.ts';

// A request sent before kube-proxy has the Service is tracked, untranslated, for two minutes, and a later one
// from the same port would go astray with it. So no port is used twice. These are below the kernel's own range.
let sourcePort = 11_000;

/** Asks the app through its Service, from inside a VM. Resolves to the name of the node that answered. */
export async function askApp(vm: Vm, service: string): Promise<string> {
  const { status, body } = await get(await vm.network.connect(service, 80, sourcePort++), '/');
  if (status !== 200) throw new Error(`The app answered ${status}.`);
  return body.trim();
}

/** A steady load on the app's Service and on the API, until `stop` is called. */
export function startLoad(rig: Rig, service: string) {
  const stopping = new AbortController();
  const requests = requestApp(rig, service, stopping.signal);
  const writes = writeObjects(rig, stopping.signal);
  return {
    async stop() {
      stopping.abort();
      const { acknowledged, apiDownMs } = await writes;
      const stored = new Set((await rig.get('configmaps')).items.map((item) => item.metadata.name));
      const lostWrites = acknowledged.filter((name) => !stored.has(name));
      return { ...(await requests), writes: acknowledged.length, lostWrites, apiDownMs };
    },
  };
}

/** From each VM in turn. A VM counts from its first answer, when its kube-proxy is up, until it loses power. */
async function requestApp(rig: Rig, service: string, signal: AbortSignal) {
  const served = new WeakSet<Vm>();
  const trying = new WeakSet<Vm>();
  const failedRequests: string[] = [];
  let requests = 0;

  const ask = async (vm: Vm) => {
    try {
      await askApp(vm, service);
      served.add(vm);
      requests++;
    } catch (error) {
      if (served.has(vm) && vm.powered)
        failedRequests.push(`${new Date().toISOString()} from ${vm.machine.name}: ${messageOf(error)}`);
    }
  };
  for (let turn = 0; !signal.aborted; turn++) {
    const vms = rig.vms();
    const vm = vms[turn % vms.length];
    if (served.has(vm)) await ask(vm);
    else if (vm && !trying.has(vm)) {
      // A VM that is still booting must not hold up the others.
      trying.add(vm);
      void ask(vm).then(() => trying.delete(vm));
    }
    await sleep(100);
  }
  return { requests, failedRequests };
}

/** `apiDownMs` is the longest time from one acknowledged write to the next with a failure between them. */
async function writeObjects(rig: Rig, signal: AbortSignal) {
  const { server, dispatcher } = apiAccess(rig);
  const acknowledged: string[] = [];
  let [apiDownMs, lastWrite, failing] = [0, Date.now(), false];

  while (!signal.aborted) {
    const name = `write-${Date.now()}`;
    const status = await request(`${server}/api/v1/namespaces/default/configmaps`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ metadata: { name } }),
      signal: AbortSignal.timeout(3000),
      dispatcher,
    })
      .then(({ statusCode, body }) => body.dump().then(() => statusCode))
      .catch(() => 0);
    if (failing || status !== 201) apiDownMs = Math.max(apiDownMs, Date.now() - lastWrite);
    failing = status !== 201;
    if (!failing) {
      acknowledged.push(name);
      lastWrite = Date.now();
    }
    await sleep(250);
  }
  await dispatcher.destroy();
  return { acknowledged, apiDownMs };
}

function apiAccess({ env }: Rig) {
  const { clusters, users } = parseYaml(readFileSync(env.KUBECONFIG, 'utf8'));
  const [{ cluster }, { user }] = [clusters.at(-1), users.at(-1)];
  const requestTls = {
    ca: atob(cluster['certificate-authority-data']),
    cert: atob(user['client-certificate-data']),
    key: atob(user['client-key-data']),
  };
  return { server: cluster.server, dispatcher: new ProxyAgent({ uri: env.HTTPS_PROXY, requestTls }) };
}
