import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configSchema } from '../../../src/config/schema.ts';
import { resolveArtifacts, type Scope } from '../../../src/release/artifacts/resolve.ts';
import { toLoopback } from '../../../src/sandbox/network.ts';
import type { World } from '../../../src/sandbox/world.ts';
import { KUBEROLL, run, scratch } from '../../support/cli.ts';
import { startSandbox } from '../../support/sandbox.ts';
import { APP, APP_IMAGE } from './app.ts';
import { takeHost } from './host.ts';
import { NamespaceMachines, type PowerOn } from './machines.ts';
import { Mirror } from './mirror.ts';
import { Vpc } from './vpc.ts';

export { eventually } from './eventually.ts';

export const OLD = 'v1.33.4';
export const NEW = 'v1.34.3';

export type Rig = Awaited<ReturnType<typeof openRig>>;

interface Options {
  /** Rigs of different names can run side by side. */
  name?: string;
  powerOn?: PowerOn;
}

/** An empty project whose VMs really boot, and a folder with a cluster.yaml of `settings` that names the mirror. */
export async function openRig(settings: object = {}, { name, powerOn }: Options = {}) {
  const host = await takeHost(name);
  const vpc = await Vpc.create();
  const mirror = new Mirror(join(host.dir, 'mirror'), host.cache);
  let machines!: NamespaceMachines;
  const backend = ({ network, urls }: World) => {
    const loopbackPorts = [portOf(urls.storage)];
    machines = new NamespaceMachines({ ...host, vpc, network, loopbackPorts, powerOn });
    return machines;
  };
  const box = await startSandbox({}, { dir: join(host.dir, 'sandbox'), machines: backend });
  await mirror.start(vpc, box.world.network);

  // The variables would win over the file, and lead to the sandbox's own mirrors.
  const env = { ...box.env, KUBEROLL_REGISTRY: '', KUBEROLL_DOWNLOADS: '' };
  const config = { version: OLD, ...mirror.config, ...settings };
  const cwd = scratch({ 'cluster.yaml': JSON.stringify(config) });
  const proxyPort = portOf(env.HTTPS_PROXY);
  await vpc.namespace.listen('127.0.0.1', proxyPort, toLoopback(proxyPort));

  const rig = {
    box,
    env,
    cwd,
    config,
    mirror,
    machines,
    vpc,

    run: (command: string, args: string[] = []) => run(command, args, { env, cwd }),
    kuberoll: (...args: string[]) => rig.run(process.execPath, [KUBEROLL, ...args]),

    /** Resolves to stdout. A failure comes with the VMs' consoles. */
    async succeed(running: ReturnType<typeof run>): Promise<string> {
      const { status, stdout, stderr } = await running;
      if (status !== 0) throw new Error(`Status ${status}\n${stdout}${stderr}\n${consoles(host.dir)}`);
      return stdout;
    },

    /** The real kubectl with the kubeconfig that `up` wrote, run where it can reach nothing but the rig. */
    kubectl(...args: string[]): Promise<string> {
      const [enter, ...where] = vpc.namespace.enter;
      const kubectl = join(dirname(host.cache), `kubernetes-${NEW}`, 'bin/kubectl');
      return rig.succeed(rig.run(enter, [...where, kubectl, ...args]));
    },

    get: async (...args: string[]) => JSON.parse(await rig.kubectl('get', '-o', 'json', ...args)),

    /** The running VMs whose names hold `part`, in order. */
    vms: (part = '') =>
      [...machines.running.keys()]
        .filter((name) => name.includes(part))
        .toSorted()
        .map((name) => machines.running.get(name)!),

    /** Puts on the mirror what the resolver lists. */
    async stock(version: string, scope?: Scope) {
      const artifacts = resolveArtifacts(configSchema.parse(config), version, scope);
      await mirror.publish(artifacts, version);
      return artifacts;
    },

    /** Resolves to the Service's address, once the app is ready. */
    async deployApp(): Promise<string> {
      mirror.registry.publish('app', APP_IMAGE);
      writeFileSync(join(cwd, 'app.json'), JSON.stringify(APP));
      await rig.kubectl('apply', '-f', 'app.json');
      await rig.kubectl('rollout', 'status', 'deployment/web', '--timeout=3m');
      return (await rig.get('service', 'web')).spec.clusterIP;
    },

    async close(): Promise<void> {
      try {
        await box.close();
      } finally {
        await machines.close();
        await mirror.registry.stop();
        await vpc.namespace.close();
        await host.release();
      }
    },
  };
  return rig;
}

const portOf = (url: string) => Number(new URL(url).port);

function consoles(dir: string): string {
  const vms = join(dir, 'vms');
  const tail = (name: string) =>
    readFileSync(join(vms, name, 'serial'), 'utf8')
      .split('\n')
      .slice(-15)
      .join('\n');
  return (existsSync(vms) ? readdirSync(vms) : []).map((name) => `--- ${name}\n${tail(name)}`).join('\n');
}
