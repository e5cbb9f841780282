import { bootOf } from '../boot/boot.ts';
import type { BootRecord } from '../boot/new-cluster.ts';
import type { Spec } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inGlobal } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { TEMPLATE_LABEL } from '../machine/body.ts';
import type { ProjectSnapshot } from './observe.ts';

/** A cluster whose masters have been made. From then on its version and its shape are fixed. */
export interface Live {
  /** What a missing master is made from. */
  template: InstanceTemplate;
  record: BootRecord;
}

export function liveCluster(spec: Spec, existing: ProjectSnapshot): Live | undefined {
  if (!isFounded(spec, existing)) return undefined;
  const template = masterTemplate(spec, existing);
  const record = template && bootOf(template.properties).record;
  if (template && record) return { template, record };
  throw failure(
    'no-template',
    `The instance template of cluster ${spec.name}'s masters is gone.`,
    existing.masters.length > 0
      ? '`kuberoll upgrade -M` makes one from a running master.'
      : 'No master is left to make one from. `kuberoll down` deletes what remains, data included.',
  );
}

/** Any one sign will do: with its state lost and its master gone, a cluster still has its data. */
function isFounded(spec: Spec, { masters, objects, inventory }: ProjectSnapshot): boolean {
  const used = [
    ...inventory.all('instanceGroupManagers'),
    ...inventory.all('disks').filter((disk) => disk.lastAttachTimestamp),
  ];
  return (
    masters.length > 0 || objects.includes('claims/founder') || used.some((item) => isOwnedBy(spec, item))
  );
}

function masterTemplate(
  spec: Spec,
  { masters, masterRecord, inventory }: ProjectSnapshot,
): InstanceTemplate | undefined {
  const running = unique(masters.flatMap(({ labels }) => labels?.[TEMPLATE_LABEL] ?? []));
  if (running.length > 1) {
    throw failure(
      'mixed-masters',
      `The masters run different templates: ${listed(running)}.`,
      'Bring them onto one with `kuberoll upgrade -M` or `kuberoll rollback`.',
    );
  }
  // With no VM left, the last upgrade or rollback tells where it left them.
  const { state, reachedTarget, masters: [last] = [] } = masterRecord.content.upgrade ?? {};
  const isOnTarget = state === 'done' || (state === 'aborted' && reachedTarget);
  const name = running[0] ?? last?.[isOnTarget ? 'target' : 'former'].labels?.[TEMPLATE_LABEL];
  if (name) return inventory.find<InstanceTemplate>(inGlobal(spec.project, 'instanceTemplates', name));

  // No master is left to ask, and none was ever upgraded, unless the state that would say so is lost.
  const candidates = inventory
    .all('instanceTemplates')
    .filter((template) => isOwnedBy(spec, template) && bootOf(template.properties).record?.role === 'master');
  if (candidates.length <= 1) return candidates[0];
  const names = listed(candidates.map(({ name }) => name));
  throw failure(
    'no-template',
    `No master is left to tell which template it ran: ${names}.`,
    'Delete the others. An older version than its data disk has seen may not start.',
  );
}
