import { z } from 'zod';
import type { Disk, VmBody } from '../gce/types.ts';
import type { DocumentKind } from './document.ts';
import { groupSettingsSchema } from './journal.ts';
import { Progress } from './progress.ts';
import type { StoreReader } from './store.ts';

// What cannot be seen while a master's VM is gone, and the API server with it.

const body = z.looseObject({ name: z.string(), machineType: z.string() }).transform((given): VmBody => given);
const disk = z
  .looseObject({ name: z.string(), type: z.string(), sizeGb: z.string() })
  .transform((given): Disk => given);

const membership = z.object({
  /** A cluster that kube-up made has a second etcd, for events. */
  etcd: z.string(),
  clusterId: z.string(),
  id: z.string(),
});

const slot = z.object({
  /** The VM's path. */
  path: z.string(),
  /** The unmanaged instance groups that a deleted VM drops out of. */
  groups: z.array(z.string()).default([]),
  /** The name of its Node, if it has one. */
  node: z.string().optional(),
  /** Empty where etcd cannot be reached. */
  members: z.array(membership).default([]),
});

const replacement = slot.extend({
  former: body,
  formerVersion: z.string().optional(),
  target: body,
  version: z.string().optional(),
  /** On a master that kube-up made, the etcd that ran before, and the tag that would pin it. */
  etcd: z.object({ version: z.string().optional(), image: z.string().optional() }).optional(),
  /** Its VM never came up, so a rerun replaces it again. */
  failed: z.boolean().default(false),
});

const upgrade = z.object({
  state: z.enum(['rolling', 'done', 'aborted', 'rolling-back', 'rolled-back']),
  /** Shared with the node groups of the same upgrade. */
  startedAt: z.string(),
  /** Why the former version could not use the data disk again. */
  irreversible: z.string().optional(),
  /** Set just before the first VM that would do that is made. */
  rewritten: z.boolean().optional(),
  /** It was aborted with every master on its target. */
  reachedTarget: z.boolean().optional(),
  /** Whether the nodes were to follow in the same run. */
  withNodes: z.boolean().default(false),
  allowEtcdUpgrade: z.boolean().default(false),
  backup: z.string().optional(),
  masters: z.array(replacement),
});

const removal = slot.extend({
  state: z.enum(['removing', 'done', 'aborted']),
  role: z.enum(['node', 'master', 'etcd']),
  /** The managed group that it belongs to. */
  manager: z.string().optional(),
  restore: groupSettingsSchema.unwrap().optional(),
  /** Of a master, until it is removed: if it rejoined etcd before its VM went, nothing else tells which member that is. */
  addresses: z.array(z.string()).optional(),
  dataDisk: z.string().optional(),
  backup: z.string().optional(),
});

const restore = z.object({
  state: z.enum(['restoring', 'done']),
  /** New for each attempt. */
  id: z.string(),
  backup: z.string(),
  /** The backup of what it replaces. */
  kept: z.string().optional(),
  /** Whether the masters also go back to what they were before the last upgrade. */
  rollback: z.boolean().default(false),
  masters: z.array(slot.extend({ body, disk })),
});

/** The last change of add-ons that replaced no master. */
const addons = z.object({
  state: z.enum(['done', 'rolled-back']),
  /** Shared with the node groups of the same upgrade. */
  startedAt: z.string(),
  /** Their manifests by metadata key. Empty for one that was new. */
  former: z.record(z.string(), z.string()),
});

const schema = z.object({
  addons: addons.optional(),
  upgrade: upgrade.optional(),
  removal: removal.optional(),
  restore: restore.optional(),
});

export type AddonUpdate = z.output<typeof addons>;
export type Membership = z.output<typeof membership>;
export type MasterSlot = z.output<typeof slot>;
export type Replacement = z.output<typeof replacement>;
export type UpgradeRecord = z.output<typeof upgrade>;
export type RemovalRecord = z.output<typeof removal>;
export type RestoreRecord = z.output<typeof restore>;
type Content = z.output<typeof schema>;

const MASTERS: DocumentKind<Content> = {
  name: 'masters.json',
  format: 1,
  schema,
  remedy:
    "If every master's VM exists, move it aside and run again. If not, fix it: it holds what is needed to make them again.",
};

export type MasterRecord = Progress<Content>;

export const readMasterRecord = (store: StoreReader) => Progress.read(store, MASTERS, {});

/** An etcd host may have nothing to do with Kubernetes. */
export const isInKubernetes = ({ role, node }: RemovalRecord) => role !== 'etcd' || node !== undefined;
