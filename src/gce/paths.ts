// A resource is known by its path, from `projects/` onward: the host in its URL varies.

export function pathOf(url: string): string {
  return url.replace(/^https?:\/\/.*?\/(?=projects\/)/, '');
}

export function nameOf(url: string): string {
  return url.slice(url.lastIndexOf('/') + 1);
}

export function regionOf(zone: string): string {
  return zone.slice(0, zone.lastIndexOf('-'));
}

export const inProject = (project: string, ...rest: string[]) => ['projects', project, ...rest].join('/');
export const inGlobal = (project: string, ...rest: string[]) => inProject(project, 'global', ...rest);
export const inRegion = (project: string, ...rest: [region: string, ...string[]]) =>
  inProject(project, 'regions', ...rest);
export const inZone = (project: string, ...rest: [zone: string, ...string[]]) =>
  inProject(project, 'zones', ...rest);

export interface Location {
  project: string;
  zone?: string;
  region?: string;
  /** For a project, zone or region itself: `projects`, `zones` or `regions`. */
  collection: string;
  name?: string;
}

export function locate(url: string): Location {
  const [, project = '', scope, ...rest] = pathOf(url).split('/');
  if (scope === undefined) return { project, collection: 'projects' };
  const place =
    scope === 'zones' ? { zone: rest.shift() } : scope === 'regions' ? { region: rest.shift() } : {};
  const [collection = scope, ...name] = rest;
  return { project, ...place, collection, name: name.join('/') || undefined };
}

/** The path of the collection that holds a resource. */
export function parentOf(url: string): string {
  const path = pathOf(url);
  return path.slice(0, path.lastIndexOf('/'));
}

/** Whether it is a VM, or a managed group, whose VMs go with it. */
export const holdsVms = (path: string) => /^instance(s|GroupManagers)$/.test(locate(path).collection);

/** `undefined` for a global resource. */
export function regionOfPath(url: string): string | undefined {
  const { region, zone } = locate(url);
  return region ?? (zone && regionOf(zone));
}
