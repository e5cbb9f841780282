import { observe } from '../cluster/cluster.ts';
import { hasChangedNothing } from '../cluster/unfinished.ts';
import { shareable } from '../config/shareable.ts';
import type { Spec } from '../config/spec.ts';
import { isMapping, omit, pick, when } from '../core/collections.ts';
import { hasCode, unless } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import { ROLLED_SETTINGS } from '../machine/settings.ts';
import type { LockedRun } from '../session/session.ts';
import type { StoredCluster } from '../state/cluster.ts';
import { isUnfinished } from '../state/progress.ts';

// cluster.json holds what was applied, and only that: a colleague with no file upgrades from it.

type Tree = Record<string, unknown>;

/** The machines whose templates a run replaces. */
export interface Roles {
  masters: boolean;
  pools: string[];
}

const ROLE_KEYS = [...ROLLED_SETTINGS, 'nodeLabels', 'nodeTaints', 'kubeadm', 'upgrade'];
const CLUSTER_KEYS = ['pins', 'images', 'registry', 'downloads'];
const POLICY_KEYS = ['upgrade', 'limit', 'etcd'];

function copy(to: unknown, from: unknown, keys: string[]): Tree {
  const [base = {}, source = {}] = [to, from].map((tree) => (isMapping(tree) ? tree : {}));
  return { ...omit(base, ...keys), ...pick(source, (key) => keys.includes(key)) };
}

/** `base`, with what `from` says of the templates of these roles. `clusterKeys` are those that all roles share. */
function withTemplatesOf(
  base: Tree,
  from: Tree,
  { masters, pools }: Roles,
  clusterKeys = CLUSTER_KEYS,
): Tree {
  if (!masters && pools.length === 0) return base;
  const [ours = [], theirs = []] = [base, from].map(({ nodePools }) => nodePools as Tree[] | undefined);
  const adopted = theirs.filter(
    ({ name }) => pools.includes(String(name)) && !ours.some((pool) => pool.name === name),
  );
  const ofKubeadm = ['kubelet', 'kubeletArgs', ...when(masters, 'cluster', 'kubeProxy', 'patches')];
  const kubeadm = copy(base.kubeadm, from.kubeadm, clusterKeys.length > 0 ? ofKubeadm : []);
  return {
    ...copy(omit(base, 'kubeadm'), from, clusterKeys),
    ...(Object.keys(kubeadm).length > 0 && { kubeadm }),
    masters: copy(base.masters, from.masters, when(masters, ...ROLE_KEYS)),
    nodePools: [...ours, ...adopted].map((pool) => {
      const other = theirs.find(({ name }) => name === pool.name && pools.includes(String(name)));
      return other ? copy(pool, other, ROLE_KEYS) : pool;
    }),
  };
}

/** Only `up` starts the file. `edit` changes it in place. */
async function editStored(
  run: LockedRun,
  edit: (stored: StoredCluster) => void | Promise<void>,
): Promise<void> {
  const stored = await observe(run)
    .stored()
    .catch((error: unknown) => {
      if (!hasCode(error, 'bad-state')) throw error;
      // A recovery must not fail over a file that it does not need.
      warn(run, 'stored-spec', error, 'What this run applies is not stored.');
    });
  if (!stored?.content) return;
  await edit(stored.content);
  await stored.save(run.store);
}

/** What `up` stores. It replaces no machine, so the roles that have a template keep their settings. */
export async function specAfterUp(
  spec: Spec,
  phase: StoredCluster['phase'],
  running: Roles,
  stored?: StoredCluster,
): Promise<StoredCluster> {
  const given = await shareable(spec, stored);
  return {
    ...stored,
    ...given,
    phase,
    spec: stored ? withTemplatesOf(given.spec, stored.spec, running) : given.spec,
  };
}

/** Whether someone with no cluster file would make the same templates as this run. */
export async function isAllStored(run: LockedRun): Promise<boolean> {
  const stored = (await unless(['bad-state'], observe(run).stored()))?.content;
  return stored !== undefined && (await shareable(run.spec, stored.pending ?? stored)).unstored.length === 0;
}

/** Before an upgrade's first change: what it is applying, and the way back. */
export const storePending = (run: LockedRun, roles: Roles) =>
  editStored(run, async (stored) => {
    const { spec, pending, formerSpec = spec } = stored;
    const given = await shareable(run.spec, pending ?? stored);
    if (!pending) stored.earlierSpec = stored.formerSpec;
    stored.formerSpec = withTemplatesOf(formerSpec, spec, roles, pending ? [] : CLUSTER_KEYS);
    stored.pending = {
      ...given,
      spec: withTemplatesOf(pending?.spec ?? spec, given.spec, roles, [...CLUSTER_KEYS, ...POLICY_KEYS]),
    };
  });

/** Once these roles run what the upgrade was applying. */
export const storeApplied = (run: LockedRun, roles: Roles) =>
  editStored(run, (stored) => {
    const { spec, pending } = stored;
    if (pending)
      Object.assign(stored, pending, {
        spec: withTemplatesOf(spec, pending.spec, roles, [...CLUSTER_KEYS, ...POLICY_KEYS]),
      });
  });

/** Once these roles run what they did before it. */
export const storeRolledBack = (run: LockedRun, roles: Roles) =>
  editStored(run, (stored) => {
    const { spec, formerSpec = spec, pending } = stored;
    stored.spec = withTemplatesOf(spec, formerSpec, roles);
    if (pending) pending.spec = withTemplatesOf(pending.spec, formerSpec, roles);
  });

/** Forgets what the last upgrade was asked for, unless a part of it is still unfinished. */
export async function closeUpgrade(run: LockedRun): Promise<void> {
  const cluster = observe(run);
  const [journal, masters] = await Promise.all([cluster.journal(), cluster.masterRecord()]);
  if (![masters.content.upgrade, ...Object.values(journal.content.groups)].some(isUnfinished)) {
    await editStored(run, async (stored) => {
      if (stored.earlierSpec && (await hasChangedNothing(cluster))) stored.formerSpec = stored.earlierSpec;
      delete stored.earlierSpec;
      delete stored.pending;
    });
    delete journal.content.upgrade;
  } else if (!journal.content.rollbackFor) return;
  delete journal.content.rollbackFor;
  await journal.save(run.store);
}

/** So that `up` does not take what a stopped `down` leaves for a cluster to repair. */
export async function storeDeleting(run: LockedRun): Promise<void> {
  const stored = await observe(run).stored();
  stored.content = { ...(stored.content ?? (await shareable(run.spec))), phase: 'deleting' };
  await stored.save(run.store);
}
