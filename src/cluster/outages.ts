import { warn } from '../core/report.ts';
import { listed } from '../core/words.ts';
import { regionOf } from '../gce/paths.ts';
import type { Reader } from '../session/session.ts';

const ONLY_READS = /^(status|validate|validate-cluster\.sh|kubeconfig|history|etcd (members|backups))$/;

/**
 * A collection in the cluster's region and wherever else Compute Engine answers. A zone that is down stops only a
 * command that changes things, and only if the cluster is in that zone or, without `mayBeWhole`, could be.
 */
export function listDespiteOutages<T>(
  reader: Reader,
  collection: string,
  filter?: string,
  mayBeWhole: (found: T[]) => boolean = () => true,
): Promise<T[]> {
  const { compute, spec, command } = reader;
  const region = regionOf(spec.zone);
  const ours = [region, spec.zone, ...[spec.masters, ...spec.nodePools].flatMap(({ zones = [] }) => zones)];
  return compute.listEverywhere<T>(spec.project, collection, filter, (scopes, found) => {
    const here = scopes.filter((scope) => scope === region || regionOf(scope) === region);
    if (here.length === 0) return true;
    const isNeeded = here.some((scope) => ours.includes(scope)) || !mayBeWhole(found);
    if (isNeeded && !ONLY_READS.test(command)) return false;
    const message = `Compute Engine does not answer for ${listed(here)}, so any of the cluster's ${collection === 'instances' ? 'VMs' : 'groups'} there are left out.`;
    warn(reader, 'partial-list', message, 'Run the command again once the outage is over.');
    return true;
  });
}
