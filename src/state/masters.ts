import { z } from 'zod';
import { failure } from '../core/errors.ts';
import { inGlobal, locate, nameOf } from '../gce/paths.ts';
import { type Document, type DocumentKind, readDocument, writeDocument } from './document.ts';
import type { Store } from './store.ts';
import { type Disk, TEMPLATE_LABEL, type VmBody } from '../machine/body.ts';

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

const seat = z.object({
  /** The VM's path. */
  path: z.string(),
  /** The unmanaged instance groups that a deleted VM drops out of. */
  groups: z.array(z.string()).default([]),
  /** The name of its Node, if it has one. */
  node: z.string().optional(),
  /** Empty where etcd cannot be reached. */
  members: z.array(membership).default([]),
});

const replacement = seat.extend({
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
  /** Whether the nodes were to follow in the same run. */
  withNodes: z.boolean().default(false),
  allowEtcdUpgrade: z.boolean().default(false),
  backup: z.string().optional(),
  masters: z.array(replacement),
});

const removal = seat.extend({
  state: z.enum(['removing', 'done', 'aborted']),
  role: z.enum(['node', 'master', 'etcd']),
  /** The managed group that it belongs to. */
  manager: z.string().optional(),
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
  masters: z.array(seat.extend({ body, disk })),
});

const schema = z.object({
  upgrade: upgrade.optional(),
  removal: removal.optional(),
  restore: restore.optional(),
});

export type Membership = z.output<typeof membership>;
export type Seat = z.output<typeof seat>;
export type Replacement = z.output<typeof replacement>;
export type UpgradeRecord = z.output<typeof upgrade>;
export type RemovalRecord = z.output<typeof removal>;
export type RestoreRecord = z.output<typeof restore>;
type Content = z.output<typeof schema>;
type Operation = keyof Content;

const MASTERS: DocumentKind<Content> = {
  name: 'masters.json',
  format: 1,
  schema,
  remedy:
    "If every master's VM exists, move it aside and run again. If not, mend it: it holds what makes them anew.",
};

const UNDER_WAY = ['rolling', 'rolling-back', 'removing', 'restoring'];

export const isUnderWay = (record?: { state: string }) => UNDER_WAY.includes(record?.state ?? '');

export class MasterRecord {
  readonly content: Content;
  #generation: string;
  #saved: string;

  private constructor({ content = {}, generation }: Document<Content>) {
    this.content = content;
    this.#generation = generation;
    this.#saved = JSON.stringify(content);
  }

  static async read(store: Store): Promise<MasterRecord> {
    await store.inspect();
    return new MasterRecord(await readDocument(store, MASTERS));
  }

  /** Under the lock: what was planned from this record holds only if nobody has written it since. */
  async assertCurrent(store: Store): Promise<void> {
    if ((await readDocument(store, MASTERS)).generation === this.#generation) return;
    throw failure(
      'plan-stale',
      'Another run worked on the masters after this plan was made.',
      'Nothing was changed. Run the same command again.',
    );
  }

  /** Writes `content` if it has changed. The caller holds the lock. */
  async save(store: Store): Promise<void> {
    const text = JSON.stringify(this.content);
    if (text === this.#saved) return;
    this.#generation = await writeDocument(store, MASTERS, this.content, this.#generation);
    this.#saved = text;
  }

  /** What an earlier run left half-way, with the way on. */
  unfinished(...except: Operation[]): { what: string; remedy: string } | undefined {
    const { upgrade, removal, restore } = this.content;
    const isOpen = (operation: Operation) =>
      !except.includes(operation) && isUnderWay(this.content[operation]);
    if (restore && isOpen('restore')) {
      const command = `kuberoll etcd restore ${restore.backup}${restore.rollback ? ' --rollback' : ''}`;
      return { what: `The restore of ${restore.backup}`, remedy: `Finish it with \`${command}\`.` };
    }
    if (removal && isOpen('removal')) {
      const remedy = `Finish it with \`kuberoll remove ${nameOf(removal.path)}\`, or run \`kuberoll abort\`.`;
      return { what: `The removal of ${nameOf(removal.path)}`, remedy };
    }
    if (!isOpen('upgrade')) return undefined;
    return upgrade?.state === 'rolling'
      ? {
          what: 'An upgrade of the masters',
          remedy: 'Run `kuberoll upgrade -M`, `kuberoll rollback` or `kuberoll abort`.',
        }
      : { what: 'A rollback of the masters', remedy: 'Run `kuberoll rollback` or `kuberoll abort`.' };
  }

  assertAtRest(...except: Operation[]): void {
    const open = this.unfinished(...except);
    if (open) throw failure('unfinished', `${open.what} is unfinished.`, open.remedy);
  }

  /** The path of the template that the last upgrade or rollback left the masters on. */
  template(): string | undefined {
    const { state, masters: [master] = [] } = this.content.upgrade ?? {};
    const name = master?.[state === 'done' ? 'target' : 'former'].labels?.[TEMPLATE_LABEL];
    return master && name && inGlobal(locate(master.path).project, 'instanceTemplates', name);
  }
}
