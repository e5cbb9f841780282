// Resources are known by their self-links. A scope is the link of a zone or region, or `…/global`.

export const ROOT = 'https://www.googleapis.com/compute/v1/';

export const pathOf = (link: string) => link.slice(ROOT.length);

export const nameOf = (link: string) => link.slice(link.lastIndexOf('/') + 1);

export const projectOf = (link: string) => pathOf(link).split('/')[1] ?? '';

export const scopeOf = (link: string) => link.split('/').slice(0, -2).join('/');

export const isZone = (scope: string) => /\/zones\/[^/]+$/.test(scope);

export const isRegion = (scope: string) => /\/regions\/[^/]+$/.test(scope);

/** A zone's region. A region is its own. */
export const regionOf = (scope: string) => scope.replace(/\/zones\/([^/]+)-[^-/]+$/, '/regions/$1');
