import { unlessEmpty } from '../../google/api.ts';
import { badRequest, invalid, required } from '../../google/errors.ts';
import { instancesIn } from '../balancing.ts';
import { pathOf } from '../links.ts';
import { pageOf } from '../paging.ts';
import type { Collection, Request } from '../state.ts';
import { newFingerprint } from '../store.ts';
import type { Instance, InstanceGroup } from '../types.ts';

type Named = Request<{ instances?: { instance?: string }[] }>;

function membership(
  { compute, body }: Named,
  group: InstanceGroup,
): { members: Set<string>; named: Instance[] } {
  const members = compute.memberships.get(group.selfLink);
  if (!members) throw badRequest(`'${pathOf(group.selfLink)}' is managed: change it through its manager.`);
  if (!body.instances) throw required('resource.instances');
  const named = body.instances.map(({ instance }, index) =>
    compute.store.follow('instances', instance, `resource.instances[${index}].instance`),
  );
  return { members, named };
}

function addInstances(request: Named, group: InstanceGroup): void {
  const { members, named } = membership(request, group);
  for (const { selfLink, zone, networkInterfaces } of named) {
    const { network } = networkInterfaces[0] ?? {};
    if (zone !== group.zone || (group.network ?? network) !== network) {
      throw invalid('resource.instances', selfLink, "Must be in the group's zone and network.");
    }
    if (members.has(selfLink)) {
      throw badRequest(
        `The resource '${pathOf(selfLink)}' is already a member of '${pathOf(group.selfLink)}'.`,
        'memberAlreadyExists',
      );
    }
  }
  for (const { selfLink, networkInterfaces } of named) {
    group.network = networkInterfaces[0]?.network;
    group.subnetwork = networkInterfaces[0]?.subnetwork;
    members.add(selfLink);
  }
}

function removeInstances(request: Named, group: InstanceGroup): void {
  const { members, named } = membership(request, group);
  const stranger = named.find(({ selfLink }) => !members.has(selfLink));
  if (stranger)
    throw badRequest(`'${pathOf(stranger.selfLink)}' is not a member of the group.`, 'memberNotFound');
  for (const { selfLink } of named) members.delete(selfLink);
}

function listInstances(
  { compute, query, body }: Request<{ instanceState?: string }>,
  group: InstanceGroup,
): object {
  const all = instancesIn(compute, group.selfLink)
    .map(({ instance }) => ({ instance: instance.selfLink, status: instance.status }))
    .filter(({ status }) => body.instanceState !== 'RUNNING' || status === 'RUNNING');
  const { items, nextPageToken } = pageOf(all, query, ({ instance }) => instance);
  return { kind: 'compute#instanceGroupsListInstances', items: unlessEmpty(items), nextPageToken };
}

/** Also shows the group that each manager owns. */
export const instanceGroups: Collection<InstanceGroup> = {
  view: (compute, group) => ({ ...group, size: instancesIn(compute, group.selfLink).length }),
  insert({ compute: { store, memberships }, scope, body }) {
    const network = body.network && store.follow('networks', body.network, 'resource.network').selfLink;
    const group = store.add('instanceGroups', scope, { ...body, network, fingerprint: newFingerprint() });
    memberships.set(group.selfLink, new Set());
  },
  remove({ store, memberships }, { selfLink }) {
    store.remove('instanceGroups', selfLink);
    memberships.delete(selfLink);
  },
  uses: ({ network }) => [network],
  reads: { ListInstances: listInstances },
  changes: {
    AddInstances: addInstances,
    RemoveInstances: removeInstances,
    SetNamedPorts({ body }: Request<Pick<InstanceGroup, 'namedPorts'>>, group) {
      group.namedPorts = body.namedPorts;
    },
  },
};
