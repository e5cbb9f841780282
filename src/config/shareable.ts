import { basename, resolve } from 'node:path';
import { isMapping, omit } from '../core/collections.ts';
import { publicPart } from '../core/secrets.ts';
import { readConfigFile } from './file.ts';
import type { Spec } from './spec.ts';

type Tree = Record<string, unknown>;

export interface Shareable {
  spec: Tree;
  /** Keys that the file had and `spec` does not. */
  unstored: string[];
  /** What an upgrade would miss of those. */
  leftOut: string[];
}

/** One run's own choices. A stored version would turn a colleague's bare `upgrade` into a downgrade. */
const PERSONAL = ['version', 'state', 'context', 'waive'];

/** These may hold secrets or name local files. Their values live on in the cluster's templates. */
const PRIVATE = ['metadata', 'kubeEnv', 'steps', 'addons', 'vars', 'etcd'];

const without = (tree: unknown, keys: string[]): Tree => (isMapping(tree) ? omit(tree, ...keys) : {});

/** What a colleague with no file needs of a spec. `earlier` is what was stored before. */
export async function shareable(spec: Spec, earlier?: Shareable): Promise<Shareable> {
  const given = spec.given as Tree & { nodePools: unknown[] };
  const { project, zone, name, registry, network } = spec;
  // From the file alone: this run's flags are no policy for later ones.
  const base = spec.file
    ? (await readConfigFile(resolve(spec.dir, basename(spec.file)))).data
    : earlier?.spec;
  const shared = {
    ...without(given, [...PERSONAL, ...PRIVATE]),
    project,
    zone,
    name,
    masters: without(given.masters, PRIVATE),
    nodePools: given.nodePools.map((pool) => without(pool, PRIVATE)),
    network: { ...network, proxyUrl: network.proxyUrl && publicPart(network.proxyUrl) },
    // Without it, a colleague's backup would delete all but the default number.
    etcd: isMapping(given.etcd) && given.etcd.keep ? { keep: spec.etcd.keep } : undefined,
    // The bucket holds the CA and the credentials.
    registry: registry && { host: registry.host, insecure: registry.insecure },
    // Hooks are commands, and nobody should run one because a bucket says so.
    upgrade: without((base as Tree | undefined)?.upgrade, [...PERSONAL, 'hooks']),
  };
  const { unstored = [], leftOut = [] } = spec.file
    ? { unstored: unstoredKeys(spec), leftOut: missedKeys(spec) }
    : { ...earlier };
  return { spec: JSON.parse(JSON.stringify(shared)) as Tree, unstored, leftOut };
}

/** Those that go into a template. */
function unstoredKeys({ steps, addons, masters, nodePools, registry }: Spec): string[] {
  const blocks = {
    steps: [steps, ...nodePools.map((pool) => pool.steps)],
    addons: [addons],
    metadata: [masters, ...nodePools].map(({ metadata }) => metadata),
    registry: [{ ca: registry?.ca, password: registry?.password }],
  };
  const isSet = (block: object) => Object.values(block).some((value) => value !== undefined);
  return Object.entries(blocks)
    .filter(([, some]) => some.some(isSet))
    .map(([key]) => key);
}

/** A plain file or text is carried from template to template. A rendered one would go stale, and a hook unrun. */
function missedKeys({ upgrade, steps, addons, masters, nodePools }: Spec): string[] {
  const blocks: [string, object][] = [
    ['steps', steps],
    ['addons', addons],
    ['masters.metadata', masters.metadata],
    ...nodePools.map((pool): [string, object] => [`pool ${pool.name}`, { ...pool.metadata, ...pool.steps }]),
  ];
  const isRendered = (source?: { file?: string }) => source?.file?.endsWith('.liquid');
  return [
    ...(upgrade.hooks.preDrain || upgrade.hooks.postReady ? ['upgrade.hooks'] : []),
    ...blocks
      .filter(([, block]) => Object.values(block).some(isRendered))
      .map(([at]) => `the templates of ${at}`),
  ];
}
