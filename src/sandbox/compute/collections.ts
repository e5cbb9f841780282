import { addresses } from './addresses.ts';
import { forwardingRules } from './balancers/forwarding.ts';
import { targetPools } from './balancers/pools.ts';
import { backendServices, healthChecks, httpHealthChecks } from './balancers/services.ts';
import { disks, snapshots } from './disks.ts';
import { firewalls } from './firewalls.ts';
import { autoscalers } from './groups/autoscalers.ts';
import { instanceGroupManagers } from './groups/managers.ts';
import { instanceGroups } from './groups/unmanaged.ts';
import { instances } from './instances.ts';
import { networks, subnetworks } from './networks.ts';
import { operations } from './operations.ts';
import { checkQuota, quotasOf, usageOfKind } from './quotas.ts';
import { routers, routes } from './routes.ts';
import { checkFingerprint, checkLabels, checkName, inUse } from './rules.ts';
import type { Change, Collection, Compute, Request } from './state.ts';
import { alreadyExists, newFingerprint } from './store.ts';
import { instanceTemplates } from './templates.ts';
import type { Given, GroupManager, Image, Kind, Resource, Resources } from './types.ts';

const images: Collection<Image> = {
  insert: ({ compute, scope, body }) =>
    void compute.store.add('images', scope, { diskSizeGb: '10', ...body, status: 'READY' }),
  changes: {
    Deprecate({ body }: Request<Image['deprecated']>, image) {
      image.deprecated = body;
    },
  },
};

const COLLECTIONS: { [K in Kind]: Collection<Resources[K]> } = {
  acceleratorTypes: {},
  addresses,
  autoscalers,
  backendServices,
  disks,
  diskTypes: {},
  firewalls,
  forwardingRules,
  healthChecks,
  httpHealthChecks,
  images,
  instanceGroupManagers,
  instanceGroups,
  instances,
  instanceTemplates,
  machineTypes: {},
  networks,
  operations,
  regions: { view: (compute, region) => ({ ...region, quotas: quotasOf(compute, region.selfLink) }) },
  routers,
  routes,
  snapshots,
  subnetworks,
  targetPools,
  zones: {},
};

export const isKind = (name: string): name is Kind => Object.hasOwn(COLLECTIONS, name);

export const collectionOf = (kind: Kind) => COLLECTIONS[kind] as Collection<Resource>;

export function view(compute: Compute, kind: Kind, resource: Resource): Resource {
  return (collectionOf(kind).view?.(compute, resource) ?? resource) as Resource;
}

export function insertResource<K extends Kind>(kind: K, request: Request<Given<Resources[K]>>): Change {
  const { compute, scope, body } = request;
  checkName(body.name);
  checkLabels(body.labels);
  const link = `${scope}/${kind}/${body.name}`;
  if (compute.store.get(kind, link)) throw alreadyExists(link);
  checkQuota(compute, scope, usageOfKind(kind));
  return collectionOf(kind).insert?.(request);
}

export function deleteResource(compute: Compute, kind: Kind, resource: Resource): Change {
  const { selfLink } = resource;
  // A manager takes its instance group with it, so whatever uses that one stands in the way too.
  const { instanceGroup } = resource as Partial<GroupManager>;
  for (const other of Object.keys(COLLECTIONS).filter(isKind)) {
    const collection = collectionOf(other);
    if (!collection.uses) continue;
    const user = compute.store
      .all(other)
      .filter((candidate) => candidate !== resource)
      .find((candidate) =>
        collection
          .uses?.(candidate, compute)
          .some((link) => link && (link === selfLink || link === instanceGroup)),
      );
    if (user) throw inUse(selfLink, user.selfLink);
  }
  const collection = collectionOf(kind);
  return collection.remove ? collection.remove(compute, resource) : compute.store.remove(kind, selfLink);
}

export function setLabels({ body }: Request<Partial<Resource>>, resource: Resource): void {
  checkFingerprint(body.labelFingerprint, resource.labelFingerprint);
  checkLabels(body.labels);
  Object.assign(resource, { labels: body.labels, labelFingerprint: newFingerprint() });
}
