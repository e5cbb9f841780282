import type { Resource } from './types.ts';

// Every kind of resource has a description, and most have no labels, so the proof is in the description.

const MARK = 'kuberoll.dev/cluster=';

/** On VMs and disks, for bills and filters. */
export const CLUSTER_LABEL = 'kuberoll-cluster';

export interface Owner {
  project: string;
  name: string;
}

/** With the project, since clusters of several projects can share a network. */
export const markOf = ({ project, name }: Owner) => `${MARK}${project}/${name}`;

type Described = Pick<Resource, 'description'>;

/** Whether kuberoll made it, for any cluster. */
export const isMarked = ({ description }: Described) => description?.startsWith(MARK) ?? false;

export const isOwnedBy = (owner: Owner, { description }: Described) => description === markOf(owner);
