import { addonIn, addonsOf } from '../boot/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { say } from '../core/report.ts';
import { locator, manifestsIn, type Place } from '../kube/manifests.ts';
import type { UserMetadata } from '../machine/user-metadata.ts';
import { editMetadata } from '../machine/vm.ts';
import type { Session } from '../session/session.ts';
import { deleteObject } from './objects.ts';

/** An object that an add-on made. */
export interface AddonObject extends Place {
  addon: string;
}

/** The add-ons that the masters have and the file no longer names: their manifests, by their metadata keys. */
export async function droppedAddons({ spec, masters }: Cluster): Promise<Map<string, string>> {
  const live = (await masters()).flatMap(({ vm }) => [...addonsOf(vm)]);
  return new Map(
    live.filter(([key]) => !((addonIn(key) ?? '') in spec.addons || key in spec.masters.metadata)),
  );
}

/** The same object may be written in two versions of its API. */
const idOf = ({ path }: Place) => path.replace(/^(\/apis\/[^/]+)\/[^/]+/, '$1');

/** Whether deleting the first would delete `object` too. */
function holds({ kind, name }: Place, object: Place): boolean {
  if (kind === 'Namespace') return object.namespace === name;
  const [, group, plural] = /^\/apis\/([^/]+)\/.*\/([^/]+)\/[^/]+$/.exec(object.path) ?? [];
  return kind === 'CustomResourceDefinition' && name === `${plural}.${group}`;
}

/** What is still there of them, last made first. What another add-on has, or needs, stays. */
export async function objectsToPrune(
  cluster: Cluster,
  read: UserMetadata,
  version?: string,
): Promise<AddonObject[]> {
  const locate = locator(cluster.kube);
  async function objectsIn(addons: [key: string, text: string][]): Promise<AddonObject[]> {
    const objects = [];
    for (const [key, text] of addons)
      for (const { object } of manifestsIn(key, text)) {
        const place = await locate(object);
        if (place) objects.push({ ...place, addon: addonIn(key) ?? '' });
      }
    return objects;
  }
  const staying = (await read({ role: 'master' }, version)).filter(({ key }) => addonIn(key));
  const kept = await objectsIn(staying.map(({ key, text }) => [key, text]));
  const isKept = (object: Place) =>
    kept.some((other) => idOf(other) === idOf(object) || holds(object, other));
  const all = await objectsIn([...(await droppedAddons(cluster))]);
  const candidates = all.filter((object) => !isKept(object)).reverse();
  const found = await Promise.all(candidates.map(({ path }) => cluster.kube.find(path)));
  return candidates.filter((_, index) => found[index]);
}

/** The masters forget the add-ons last, since only their metadata tells what each made. */
export async function pruneAddons(
  session: Session,
  objects: AddonObject[],
  { masters, keys }: { masters: string[]; keys: string[] },
): Promise<void> {
  for (const object of objects) {
    await deleteObject(session, object);
    say(session, object.name, `${object.kind} of the add-on ${object.addon} deleted`);
  }
  for (const path of masters)
    await editMetadata(session, path, Object.fromEntries(keys.map((key) => [key, null])));
}
