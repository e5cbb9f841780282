import { YAML11_SCHEMA } from 'js-yaml';
import { isMapping, memoize } from '../core/collections.ts';
import { parseYamlStream } from '../core/yaml.ts';
import type { KubeReader } from './client.ts';
import type { ObjectMeta } from './types.ts';

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: Partial<ObjectMeta>;
}

/** One object of a manifest. */
export interface Manifest {
  object: KubeObject;
  /** As it was written, so that the API server reads `0644` and `yes` as it does from kubectl. */
  text: string;
}

export const manifestOf = (object: KubeObject): Manifest => ({ object, text: JSON.stringify(object) });

/** What is no mapping counts as an object with nothing in it, since kubectl refuses both. */
function itemsOf(document: unknown): KubeObject[] {
  if (!isMapping(document)) return [{}];
  return Array.isArray(document.items) ? document.items.flatMap(itemsOf) : [document];
}

/** Divides a file as kubectl does. Throws `ParseError`. */
export function manifestsIn(file: string, whole: string): Manifest[] {
  let linesBefore = '';
  return whole.split(/^---[ \t]*(?:#.*)?$/m).flatMap((text) => {
    // So that an error has its line in the whole file.
    const source = { file, text: linesBefore + text };
    linesBefore += text.replace(/[^\n]/g, '');
    const { documents } = parseYamlStream(source, { schema: YAML11_SCHEMA, lastKeyWins: true });
    const objects = documents.flatMap(itemsOf);
    const [object] = objects;
    return object && object === documents[0] && objects.length === 1
      ? { object, text }
      : objects.map(manifestOf);
  });
}

/** Where the API server keeps an object. */
export interface Place {
  path: string;
  kind: string;
  /** `namespace/name`, or the name alone. */
  name: string;
  namespace?: string;
}

interface Discovery {
  resources?: { name: string; kind: string; namespaced: boolean }[];
}

/** Asks once for each API version. The answer is `undefined` for a kind that is not served. */
export function locator(kube: KubeReader): (object: KubeObject) => Promise<Place | undefined> {
  const discover = memoize((root: string) => kube.find<Discovery>(root));
  return async ({ apiVersion = '', kind = '', metadata: { name = '', namespace: given } = {} }) => {
    const version = apiVersion.split('/').map(encodeURIComponent).join('/');
    const root = `${apiVersion.includes('/') ? '/apis' : '/api'}/${version}`;
    const resource = (await discover(root))?.resources?.find(
      (one) => one.kind === kind && !one.name.includes('/'),
    );
    if (!resource || !name) return undefined;
    const namespace = resource.namespaced ? given || 'default' : undefined;
    const parts = [...(namespace ? ['namespaces', namespace] : []), resource.name, name];
    const path = [root, ...parts.map(encodeURIComponent)].join('/');
    return { path, kind, name: namespace ? `${namespace}/${name}` : name, namespace };
  };
}

/** Whether a live object has all that `wanted` says. The API server adds defaults, but no items to a list. */
export function hasAll(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return (
      Array.isArray(live) &&
      live.length === wanted.length &&
      wanted.every((item, index) => hasAll(live[index], item))
    );
  if (!isMapping(wanted)) return live === wanted;
  return isMapping(live) && Object.entries(wanted).every(([key, item]) => hasAll(live[key], item));
}
