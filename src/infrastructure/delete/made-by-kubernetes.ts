import { when } from '../../core/collections.ts';
import { tryJson } from '../../core/json.ts';
import { nodeTag } from '../../gce/names.ts';
import { CLUSTER_LABEL } from '../../gce/ownership.ts';
import type { DiskRecord } from '../../gce/resources.ts';
import type { Resource } from '../../gce/types.ts';
import type { Reader } from '../../session/session.ts';
import type { Inventory } from '../inventory.ts';
import type { Kept } from './kept.ts';

// What the cloud controller and the disk driver made. It is found through Compute Engine, since the API may be down.

const field = ({ description = '' }: Resource, key: string) =>
  (tryJson(description) as Record<string, string> | null | undefined)?.[key];

/** Such as `of Service default/web`. */
export function whoseBalancer(resource: Resource): string | undefined {
  const service = field(resource, 'kubernetes.io/service-name');
  return service && `of Service ${service}`;
}

/**
 * The parts of the Services' load balancers. Their firewall rules name the nodes' network tag, and the rest is
 * named after the same Service or cluster id as those rules. An address that the user reserved is not.
 */
export function serviceBalancers({ spec }: Reader, inventory: Inventory): Resource[] {
  const rules = inventory
    .all('firewalls')
    .filter(({ name, targetTags }) => name.startsWith('k8s-') && targetTags?.includes(nodeTag(spec.name)));
  const ids = rules.flatMap(({ name }) => /-(a[\da-f]{31}|[\da-f]{16})(-|$)/.exec(name)?.[1] ?? []);
  const isNamedSo = ({ name }: Resource) =>
    ids.some((id) => name === id || (name.startsWith('k8s-') && name.split('-').includes(id)));
  return inventory.everything().filter(isNamedSo);
}

export async function volumeDisks({ spec, compute }: Reader): Promise<Kept[]> {
  const disks = await compute.listEverywhere<DiskRecord>(spec.project, 'disks', 'name eq "pvc-.*"');
  return disks.flatMap((disk) => {
    const [namespace, name] = ['namespace', 'name'].map((key) =>
      field(disk, `kubernetes.io/created-for/pvc/${key}`),
    );
    const why = name ? `it holds the data of the claim ${namespace}/${name}` : "it holds a volume's data";
    return when<Kept>(disk.labels?.[CLUSTER_LABEL] === spec.name, [disk, why]);
  });
}
