import { unique } from '../../../core/collections.ts';
import { minorOf } from '../machine.ts';
import { evictionVersionAt, resourcesAt, type Resource } from './resources.ts';

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'];
const VERBS_SINCE = 6;
const SUBRESOURCE_VERSIONS_SINCE = 8;

function resourceList(groupVersion: string, served: Resource[], minor: number) {
  const verbs = (names: string[]) => minor >= VERBS_SINCE && { verbs: names };
  const resources = served.map(({ name, kind, namespaced }) => ({ name, namespaced, kind, ...verbs(VERBS) }));
  const eviction = {
    name: 'pods/eviction',
    namespaced: true,
    kind: 'Eviction',
    ...(minor >= SUBRESOURCE_VERSIONS_SINCE && { group: 'policy', version: evictionVersionAt(minor) }),
    ...verbs(['create']),
  };
  return {
    kind: 'APIResourceList',
    groupVersion,
    resources: groupVersion === 'v1' ? [...resources, eviction] : resources,
  };
}

function groupsOf(groupVersions: string[]) {
  const parsed = groupVersions.map((groupVersion) => ({ groupVersion, version: groupVersion.split('/')[1] }));
  const names = new Set(groupVersions.map((groupVersion) => groupVersion.split('/')[0]));
  return [...names].map((name) => {
    const versions = parsed.filter(({ groupVersion }) => groupVersion.startsWith(`${name}/`));
    return { name, versions, preferredVersion: versions[0] };
  });
}

/** The documents that describe a server of this version, by path. */
export function discoveryOf(version: string): Map<string, object> {
  const minor = minorOf(version);
  const served = resourcesAt(minor);
  const groupVersions = unique(served.map(({ apiVersion }) => apiVersion));
  const groups = groupsOf(groupVersions.filter((groupVersion) => groupVersion !== 'v1'));
  const documents = new Map<string, object>([
    ['/version', { major: '1', minor: String(minor), gitVersion: version, platform: 'linux/amd64' }],
    ['/api', { kind: 'APIVersions', versions: ['v1'] }],
    ['/apis', { kind: 'APIGroupList', apiVersion: 'v1', groups }],
  ]);
  for (const group of groups)
    documents.set(`/apis/${group.name}`, { kind: 'APIGroup', apiVersion: 'v1', ...group });
  for (const groupVersion of groupVersions) {
    const resources = served.filter(({ apiVersion }) => apiVersion === groupVersion);
    const path = groupVersion === 'v1' ? '/api/v1' : `/apis/${groupVersion}`;
    documents.set(path, resourceList(groupVersion, resources, minor));
  }
  return documents;
}
