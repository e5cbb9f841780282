import type { BootRecord } from '../boot/kubeadm/record.ts';
import type { Spec } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inGlobal } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { TEMPLATE_LABEL } from '../machine/body.ts';
import { bootRecordOf } from '../cluster/masters.ts';
import type { Site } from './observe.ts';

/** A cluster whose masters have been made. From then on its version and its shape are fixed. */
export interface Live {
  /** What a missing master is made from. */
  template: InstanceTemplate;
  record: BootRecord;
}

/** Fails for a cluster that another command has left half-way, which `up` must not try to mend. */
export function liveCluster(spec: Spec, site: Site): Live | undefined {
  site.masterRecord.assertAtRest();
  if (site.stored?.phase === 'deleting') {
    throw failure(
      'unfinished',
      `Cluster ${spec.name} is half deleted.`,
      'Finish with `kuberoll down` first.',
    );
  }
  if (!isFounded(spec, site)) return undefined;
  const template = masterTemplate(spec, site);
  const record = template && bootRecordOf(template.properties);
  if (template && record) return { template, record };
  throw failure(
    'no-template',
    `The instance template of cluster ${spec.name}'s masters is gone.`,
    site.masters.length > 0
      ? '`kuberoll upgrade -M` makes one from a running master.'
      : 'No master is left to make one from. `kuberoll down` deletes what remains, data included.',
  );
}

/** Any one sign will do: with its state lost and its master gone, a cluster still has its data. */
function isFounded(spec: Spec, { masters, objects, inventory }: Site): boolean {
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
  { masters, masterRecord, inventory }: Site,
): InstanceTemplate | undefined {
  const running = unique(masters.flatMap(({ labels }) => labels?.[TEMPLATE_LABEL] ?? []));
  if (running.length > 1) {
    throw failure(
      'mixed-masters',
      `The masters run different templates: ${listed(running)}.`,
      'Bring them onto one with `kuberoll upgrade -M` or `kuberoll rollback`.',
    );
  }
  const path = running[0] ? inGlobal(spec.project, 'instanceTemplates', running[0]) : masterRecord.template();
  if (path) return inventory.find<InstanceTemplate>(path);

  // No master is left to ask, and none was ever upgraded, unless the state that would say so is lost.
  const candidates = inventory
    .all('instanceTemplates')
    .filter((template) => isOwnedBy(spec, template) && bootRecordOf(template.properties)?.role === 'master');
  if (candidates.length <= 1) return candidates[0];
  const names = listed(candidates.map(({ name }) => name));
  throw failure(
    'no-template',
    `No master is left to tell which template it ran: ${names}.`,
    'Delete the others. An older version than its data disk has seen may not start.',
  );
}
