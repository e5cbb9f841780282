import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pick } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { readConfigFile } from './file.ts';
import { gcloudProject } from './gcloud.ts';
import { layer, type Setting } from './layers.ts';
import { type Config, configSchema } from './schema.ts';
import { validate } from './validate.ts';
import { VARIABLES } from './variables.ts';

/** The flags that stand for keys of cluster.yaml. */
export interface SpecOptions {
  /** Default: `cluster.yaml`, if there is one. */
  config?: string;
  version?: string;
  limit?: number | string;
  state?: string;
  context?: string;
  maxSurge?: number | string;
  maxUnavailable?: number | string;
  drainTimeout?: string;
  bootTimeout?: string;
  healthTimeout?: string;
  loadBalancerDelay?: string;
  onBlocked?: string;
  doNotEvict?: string;
  strategy?: string;
  soak?: string;
  pauseAfter?: number | string;
  maxDuration?: string;
  onFailure?: string;
  strict?: boolean;
  waive?: string[];
}

const FLAG_KEYS: Record<Exclude<keyof SpecOptions, 'config'>, string> = {
  version: 'version',
  limit: 'limit',
  state: 'state',
  context: 'context',
  maxSurge: 'upgrade.maxSurge',
  maxUnavailable: 'upgrade.maxUnavailable',
  drainTimeout: 'upgrade.drainTimeout',
  bootTimeout: 'upgrade.bootTimeout',
  healthTimeout: 'upgrade.healthTimeout',
  loadBalancerDelay: 'upgrade.loadBalancerDelay',
  onBlocked: 'upgrade.onBlocked',
  doNotEvict: 'upgrade.doNotEvict',
  strategy: 'upgrade.strategy',
  soak: 'upgrade.soak',
  pauseAfter: 'upgrade.pauseAfter',
  maxDuration: 'upgrade.maxDuration',
  onFailure: 'upgrade.onFailure',
  strict: 'upgrade.strict',
  waive: 'upgrade.waive',
};

/** Flags over variables over the file. There is always at least one pool. */
export interface OfflineSpec extends Config {
  /** The cluster file, if there is one. */
  file?: string;
  /** Where its relative paths start. */
  dir: string;
  /** The top-level keys that the file itself has. */
  declared: string[];
  /** Everything that was set, before defaults. */
  given: unknown;
}

export interface Spec extends OfflineSpec {
  project: string;
}

const STORED_REMEDY = 'Use the version of kuberoll that stored it, or pass the cluster file with --config.';

type Where = Pick<Runtime, 'env' | 'cwd'>;

/** `stored` takes the place of the file where there is none. `storedAt` names it in messages. */
export async function loadOfflineSpec(
  options: SpecOptions,
  where: Where,
  stored?: unknown,
  storedAt = 'the stored cluster.json',
): Promise<OfflineSpec> {
  const name =
    options.config ?? (existsSync(resolve(where.cwd, 'cluster.yaml')) ? 'cluster.yaml' : undefined);
  const path = resolve(where.cwd, name ?? 'cluster.yaml');
  const file = name === undefined ? undefined : await readConfigFile(path, name);
  const base = file ? file.data : stored;
  const { data, setBy } = layer(base, [...fromVariables(where), ...fromFlags(options)]);
  const config = validate(configSchema, data, (at) => {
    const setter = setBy(at);
    if (setter) return { name: setter };
    if (file) return { file: file.file, ...file.locate(at) };
    return stored ? { file: storedAt, remedy: STORED_REMEDY } : undefined;
  });
  const isFolder = config.state !== undefined && !config.state.includes('://');
  const state = isFolder
    ? resolve(setBy(['state']) ? where.cwd : dirname(path), config.state ?? '')
    : config.state;
  // A flag wins over a pool's own setting, too.
  const nodePools = config.nodePools.map((pool) =>
    pool.upgrade ? { ...pool, upgrade: pick(pool.upgrade, (key) => !setBy(['upgrade', key])) } : pool,
  );
  return {
    ...config,
    nodePools,
    state,
    file: name,
    dir: dirname(path),
    declared: Object.keys(base ?? {}),
    given: data,
  };
}

export async function loadSpec(
  options: SpecOptions,
  where: Where,
  stored?: unknown,
  storedAt?: string,
): Promise<Spec> {
  const spec = await loadOfflineSpec(options, where, stored, storedAt);
  const project = spec.project ?? (await gcloudProject(where.env));
  if (project) return { ...spec, project };
  throw failure(
    'no-project',
    'No Google Cloud project is set.',
    'Put `project: ID` in cluster.yaml, set PROJECT, or run `gcloud config set project ID`.',
  );
}

function fromVariables(where: Where): Setting[] {
  return VARIABLES.flatMap(({ name, key, read }) => {
    const text = where.env[name];
    // As in the original scripts, empty is unset.
    return text ? { name, key, value: read ? read(text, where) : text } : [];
  });
}

function fromFlags(options: SpecOptions): Setting[] {
  return Object.entries(FLAG_KEYS).flatMap(([option, key]) => {
    const value = options[option as keyof SpecOptions];
    const name = option === 'version' ? 'VERSION' : `--${option.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
    return value === undefined ? [] : { name, key, value };
  });
}
