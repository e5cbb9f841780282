import type { Group } from '../cluster/groups.ts';
import { groupBy } from '../core/collections.ts';
import { templateOf } from '../gce/groups.ts';
import { isCordonedByOperator, OUTDATED, readAnnotation, SURGE } from '../kube/annotations.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { type GroupRecord, groupRecordSchema, type Journal, surgeLeft } from '../state/journal.ts';
import { isUnfinished } from '../state/progress.ts';
import type { GroupTarget } from './types.ts';

/** What the last run recorded of a group: in the journal, or failing that on its Nodes. */
export function knownRecord(group: Group, journal: Journal, nodes: NodeIndex): GroupRecord | undefined {
  const written = journal.content.groups[group.path];
  if (isUnfinished(written)) return written;
  const copies = group.members.flatMap(({ path }) =>
    [OUTDATED, SURGE].flatMap((key) => readAnnotation(nodes.of(path), key, groupRecordSchema) ?? []),
  );
  const [copy] = copies.sort((a, b) => (b.surge?.spares ?? 0) - (a.surge?.spares ?? 0));
  return copy ?? written;
}

/** The record with which an upgrade starts or carries on. */
export function upgradeRecord(
  { group, target }: GroupTarget,
  known: GroupRecord | undefined,
  nodes: NodeIndex,
  startedAt: string,
  force = false,
): GroupRecord {
  const live = templateOf(group.manager);
  // Until an upgrade has finished, the way back stays what it was before the first attempt.
  const carriesOn =
    known &&
    (isUnfinished(known) ||
      (live === known.target && (known.state === 'aborted' || (live === target.path && !force))));
  const others = group.members.map(({ template }) => template).filter((template) => template !== target.path);
  const former = carriesOn ? known.former : (commonest(others) ?? live);
  const open = known?.state === 'rolling' && known.target === target.path ? known : undefined;
  const current = group.members.filter(({ template }) => template === target.path).map(({ name }) => name);
  return {
    state: 'rolling',
    startedAt,
    former,
    formerVersion: carriesOn ? known.formerVersion : runningVersion(group, nodes, former),
    target: target.path,
    // Without the journal, a Node's copy has no list, and a second `--force` starts over.
    forced: open?.forced ?? (force ? current : undefined),
    total: open?.total,
    soaked: open?.soaked,
    strategy: known?.state === 'rolling' ? known.strategy : undefined,
    ...carriedOver(group, known, nodes),
  };
}

/** What any run that takes a group over from the last must remember. */
export function carriedOver(group: Group, known: GroupRecord | undefined, nodes: NodeIndex) {
  const open = isUnfinished(known) ? known : undefined;
  const cordoned = group.members.flatMap(({ name, path }) => {
    const node = nodes.of(path);
    return isCordonedByOperator(node) ? [[name, node?.metadata.uid ?? ''] as const] : [];
  });
  // Of the cordons that were recorded, keep those whose Node has since been deleted. The rest can be seen.
  const forgotten = Object.entries(open?.cordoned ?? {}).filter(([name, uid]) =>
    group.members.some((member) => member.name === name && nodes.of(member.path)?.metadata.uid !== uid),
  );
  return {
    surge: surgeLeft(group.manager.targetSize ?? 0, open?.surge),
    restore: { ...known?.restore },
    cordoned: Object.fromEntries([...forgotten, ...cordoned]),
    failed: known?.failed ?? [],
  };
}

/** What the group's Ready nodes report, or those made from `template`. */
export function runningVersion(group: Group, nodes: NodeIndex, template?: string): string | undefined {
  const members = group.members.filter((member) => !template || member.template === template);
  return commonest(
    members
      .map(({ path }) => nodes.of(path))
      .filter(isReady)
      .flatMap((node) => kubeletVersion(node) ?? []),
  );
}

function commonest(values: string[]): string | undefined {
  return [...groupBy(values, (value) => value)].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
}
