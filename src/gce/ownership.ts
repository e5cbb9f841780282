import type { Resource } from './types.ts';

// Every kind of resource has a description, and most have no labels, so the proof is in the description.

const PREFIX = 'kuberoll.dev/cluster=';

/** On VMs and disks, for bills and filters. */
export const CLUSTER_LABEL = 'kuberoll-cluster';

export interface Owner {
  project: string;
  name: string;
}

/** With the project, since clusters of several projects can share a network. */
export const ownershipDescription = ({ project, name }: Owner) => `${PREFIX}${project}/${name}`;

type Described = Pick<Resource, 'description'>;

/** Whether kuberoll made it, for any cluster. */
export const isMadeByKuberoll = ({ description }: Described) => description?.startsWith(PREFIX) ?? false;

export const isOwnedBy = (owner: Owner, { description }: Described) =>
  description === ownershipDescription(owner);
