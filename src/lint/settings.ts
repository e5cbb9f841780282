import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { OfflineSpec } from '../config/spec.ts';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { CURRENT_LIMIT, DEFAULT_LIMIT } from '../metadata/limits.ts';

export interface SettingOptions {
  /** Default: `cluster.yaml`, if there is one. */
  config?: string;
  /** Most bytes in one value. */
  limit?: number | string;
}

export interface Settings {
  limit: number;
  spec?: OfflineSpec;
}

export async function loadSpecFor({ config, limit }: SettingOptions, runtime: Runtime): Promise<OfflineSpec> {
  const { loadOfflineSpec } = await import('../config/spec.ts');
  return loadOfflineSpec({ config, limit }, runtime);
}

/** The schema takes longer to load than a script takes to lint, so it is left alone where nothing is set. */
export async function settingsFor(
  options: SettingOptions,
  files: string[],
  runtime: Runtime,
): Promise<Settings> {
  const isConfigured =
    options.config !== undefined ||
    existsSync(resolve(runtime.cwd, 'cluster.yaml')) ||
    Object.keys(runtime.env).some((name) => name.startsWith('KUBEROLL_')) ||
    files.some((file) => file.endsWith('.liquid'));
  if (!isConfigured) return { limit: parseLimit(options.limit ?? DEFAULT_LIMIT) };
  const spec = await loadSpecFor(options, runtime);
  return { limit: spec.limit, spec };
}

function parseLimit(limit: number | string): number {
  const bytes = /^\d+$/.test(String(limit).trim()) ? Number(limit) : 0;
  if (bytes >= 1 && bytes <= CURRENT_LIMIT) return bytes;
  throw failure('config-value', `--limit must be a whole number from 1 to ${CURRENT_LIMIT}.`);
}
