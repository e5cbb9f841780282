import type { Config, PoolConfig } from '../../config/schema.ts';
import type { Source } from '../../config/values.ts';
import { pick } from '../../core/collections.ts';
import type { Checksums } from '../../release/artifacts/checksums.ts';
import { architectureOf, etcdVersionFor, resolveArtifacts } from '../../release/artifacts/resolve.ts';
import type { Architecture, Role } from '../../release/artifacts/types.ts';
import { pinsFor } from '../../release/pins.ts';
import { kubeadmDocuments, kubeadmPatches } from './documents.ts';
import { AUTOSCALER_KEY, autoscalerHints, featuresOf } from './features.ts';
import {
  artifactsOf,
  RECORD_FORMAT,
  RECORD_KEY,
  withLiveMirrors,
  type BootRecord,
  type ClusterFacts,
} from './record.ts';
import { renderScript } from './script.ts';
import { standInChecksums, standInFacts, STAND_IN_TOKEN } from './stand-ins.ts';
import { JOIN_TOKEN_KEY } from './token.ts';

export const SCRIPT_KEY = 'startup-script';
export const BACKUP_KEY = 'kuberoll-backup';
export const RESERVE_KEY = 'kuberoll-reserve';
export const CONFIG_KEY = 'kuberoll-kubeadm';
export const PATCH_KEYS = 'kuberoll-patch-';

export interface RoleAt {
  role: Role;
  /** The name of a node's pool. */
  pool?: string;
  version: string;
}

export interface BootInput extends RoleAt {
  architecture: Architecture;
  facts: ClusterFacts;
  checksums: Checksums;
  joinToken?: string;
}

/** A role's metadata, before minifying. The same input always gives the same bytes. */
export function kubeadmMetadata(given: Config, input: BootInput): Record<string, string> {
  const { role, checksums, joinToken } = input;
  const config = withLiveMirrors(given, input.facts);
  const record = recordFor(config, input);
  const artifacts = artifactsOf(config, record);
  const images = artifacts.filter((artifact) => artifact.kind === 'image');
  const documents = { config, pool: poolNamed(config, input.pool), record, images };

  return {
    [SCRIPT_KEY]: renderScript(role, record, artifacts, checksums),
    [RECORD_KEY]: JSON.stringify(record),
    [CONFIG_KEY]: kubeadmDocuments(documents),
    ...Object.fromEntries(kubeadmPatches(documents).map(([target, text]) => [PATCH_KEYS + target, text])),
    ...(role === 'node' && joinToken && { [JOIN_TOKEN_KEY]: joinToken }),
    ...(record.backups && { [BACKUP_KEY]: renderScript('backup', record, [], {}) }),
    ...(record.scalesFromZero && { [AUTOSCALER_KEY]: autoscalerHints(record) }),
  };
}

/**
 * For a role's first template. Upgrades carry the added key over and never add it, since the pods of an
 * older pool might not fit on what it leaves.
 */
export function firstMetadata(config: Config, input: BootInput): Record<string, string> {
  const facts = { ...input.facts, ...featuresOf(config, poolNamed(config, input.pool)) };
  return {
    ...kubeadmMetadata(config, { ...input, facts }),
    ...(input.role === 'node' && { [RESERVE_KEY]: 'true' }),
  };
}

/** With stand-ins, none shorter than what it stands for, in place of all that only a live cluster knows. */
export function offlineMetadata(config: Config, at: RoleAt): Record<string, string> {
  const machine = at.role === 'master' ? config.masters : poolNamed(config, at.pool);
  const architecture = architectureOf(machine?.machineType);
  const artifacts = resolveArtifacts(config, at.version, { roles: [{ role: at.role, architecture }] });
  return firstMetadata(config, {
    ...at,
    architecture,
    facts: standInFacts(config.name),
    checksums: standInChecksums(artifacts),
    joinToken: STAND_IN_TOKEN,
  });
}

/** Whether `kubeadmMetadata` is the only author of this key. */
export function isRenderedKey(key: string): boolean {
  return (
    [SCRIPT_KEY, BACKUP_KEY, RECORD_KEY, CONFIG_KEY, JOIN_TOKEN_KEY].includes(key) ||
    key.startsWith(PATCH_KEYS)
  );
}

/** The user's steps and add-ons. Each is a metadata value of its own, with the whole size limit to itself. */
export function userSources(config: Config, role: Role, pool?: string): Record<string, Source> {
  const { before, after } = { ...config.steps, ...poolNamed(config, pool)?.steps };
  const addons = role === 'master' ? Object.entries(config.addons) : [];
  return {
    ...(before !== undefined && { 'kuberoll-before': before }),
    ...(after !== undefined && { 'kuberoll-after': after }),
    ...Object.fromEntries(addons.map(([name, source]) => [`kuberoll-addon-${name}`, source])),
  };
}

function poolNamed(config: Config, name?: string): PoolConfig | undefined {
  return config.nodePools.find((pool) => pool.name === name);
}

/** Built field by field, so that the order of the caller's keys never shows in the result. */
function recordFor(config: Config, { role, pool, version, architecture, facts }: BootInput): BootRecord {
  const { cluster, endpoint, caHash, podRange, bucket, prefix, storageUrl } = facts;
  const { nodeLabels = facts.nodeLabels, nodeTaints = facts.nodeTaints } = poolNamed(config, pool) ?? {};
  // Only its own, so that a change for the masters replaces no node.
  const used = resolveArtifacts(config, version, { roles: [{ role, architecture }] }).map(({ name }) => name);
  const isUsed = (name: string) => used.includes(name);
  return {
    format: RECORD_FORMAT,
    role,
    version,
    architecture,
    cluster,
    endpoint,
    caHash,
    podRange,
    bucket,
    prefix,
    storageUrl,
    mirror: mirrorOf(config, facts),
    // The etcd that is run need not be the pinned one, and has a field of its own.
    pins: pick({ ...pinsFor(version, config.pins) }, (name) => name !== 'etcd' && isUsed(name)),
    images: pick(config.images, isUsed) as Record<string, string>,
    ...(role === 'master'
      ? { controlPlane: controlPlaneOf(config, version, facts), backups: facts.backups }
      : {
          pool,
          nodeLabels,
          nodeTaints,
          cloudController: facts.cloudController,
          scalesFromZero: facts.scalesFromZero,
        }),
  };
}

function controlPlaneOf(config: Config, version: string, { controlPlane }: ClusterFacts) {
  if (!controlPlane) throw new TypeError("A master's metadata needs the facts of the control plane.");
  return {
    addresses: controlPlane.addresses.toSorted(),
    names: controlPlane.names.toSorted(),
    serviceRange: controlPlane.serviceRange,
    dnsDomain: controlPlane.dnsDomain,
    etcdVersion: etcdVersionFor(config, version, controlPlane.etcdVersion),
  };
}

function mirrorOf({ registry, downloads }: Config, { mirror }: ClusterFacts): BootRecord['mirror'] {
  if (!registry && !downloads) return undefined;
  // What the bucket holds for this registry serves a colleague whose config names only the host.
  const stored = mirror?.registry === registry?.host ? mirror : undefined;
  return {
    registry: registry?.host,
    insecure: registry?.insecure || undefined,
    downloads,
    ca: registry?.ca !== undefined || stored?.ca,
    credentials: registry?.username !== undefined || stored?.credentials,
  };
}
