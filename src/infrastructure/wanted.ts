import type { Spec } from '../config/spec.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import { nameOf } from '../gce/paths.ts';

/** A resource that the cluster has once it is complete. */
export interface Wanted {
  path: string;
  body: { name: string; description: string };
  /** The paths of what must be there first. */
  needs: string[];
}

/** A change to a resource that is there. */
export interface Repair {
  path: string;
  /** As the plan shows it. */
  what: string;
  method: 'patch' | 'grow' | 'reset' | 'delete' | 'setLabels' | 'addAccessConfig' | 'deleteAccessConfig';
  body?: object;
  params?: object;
  /** What a group is to grow to. */
  size?: number;
}

/** Whatever path the body holds, it needs. */
export function want(spec: Spec, path: string, fields: object, needs: string[] = []): Wanted {
  const body = { name: nameOf(path), description: ownershipDescription(spec), ...fields };
  const mentioned = JSON.stringify(fields).match(/(?<=")projects\/[^"]+/g) ?? [];
  return { path, body, needs: [...needs, ...mentioned] };
}
