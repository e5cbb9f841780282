import { bootOf } from '../boot/boot.ts';
import { openReleases } from '../boot/releases.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { kubeletVersion } from '../kube/types.ts';
import { allowedLag, compareVersions, minorOf } from '../release/version.ts';

/** One roll of a chain. */
export interface ChainStep {
  only: 'masters' | 'nodes';
  version: string;
}

/** The oldest versions that run. With no `kubelet`, the nodes are not known or not to be rolled. */
export interface Versions {
  master: string;
  kubelet?: string;
}

/**
 * The steps that must come before an ordinary upgrade to `target`. The masters take each minor version.
 * The nodes catch up with them only when their next step would leave a kubelet too far behind.
 */
export async function stepsBefore(
  target: string,
  { master, kubelet }: Versions,
  newestOf: (minor: number) => Promise<string>,
): Promise<ChainStep[]> {
  const steps: ChainStep[] = [];
  for (let next = minorOf(master) + 1; next <= minorOf(target); next++) {
    if (kubelet && next - minorOf(kubelet) > allowedLag(kubelet)) {
      steps.push({ only: 'nodes', version: master });
      kubelet = master;
    }
    if (next === minorOf(target)) break;
    master = await newestOf(next);
    steps.push({ only: 'masters', version: master });
  }
  return steps;
}

/** The same view, for a run whose spec names another version. */
export const atVersion = <View extends Pick<Cluster, 'spec'>>(view: View, version?: string): View => ({
  ...view,
  spec: { ...view.spec, version },
});

export async function newestRelease(cluster: Cluster, minor: number): Promise<string> {
  const publication = `release/stable-1.${minor}`;
  return (await openReleases(atVersion(cluster, publication))).version ?? publication;
}

/** The groups that exist and that the spec names. */
export const listedGroups = async (cluster: Cluster) =>
  (await cluster.existingGroups()).filter(({ isUnlisted }) => !isUnlisted);

export interface Route {
  steps: ChainStep[];
  /** The first of them was begun by an earlier run. */
  isResumed: boolean;
}

/** From where the cluster is now. A chain keeps no record of its own: its place is seen in the versions that run. */
export async function routeOf(
  cluster: Cluster,
  target: string,
  withNodes: boolean,
  newestOf: (minor: number) => Promise<string>,
): Promise<Route> {
  const [{ content: record }, { content: journal }] = await Promise.all([
    cluster.masterRecord(),
    cluster.journal(),
  ]);
  const isShort = (version: string) => minorOf(version) < minorOf(target);
  // The API server may be away with its master, so the nodes are looked at once that step is done.
  const underWay = record.upgrade?.state === 'rolling' ? record.upgrade.masters[0]?.version : undefined;
  if (underWay) {
    const later = await stepsBefore(target, { master: underWay }, newestOf);
    return {
      steps: isShort(underWay) ? [{ only: 'masters', version: underWay }, ...later] : [],
      isResumed: true,
    };
  }

  const masters = await cluster.masters();
  const [booted] = oldestFirst(masters.map(({ vm }) => bootOf(vm).version));
  if (masters.length === 0 || (booted && !isShort(booted))) return { steps: [], isResumed: false };
  const kubernetes = await cluster.kubernetes();
  const master = booted ?? kubernetes.version;
  if (!withNodes) return { steps: await stepsBefore(target, { master }, newestOf), isResumed: false };
  if (Object.values(journal.groups).some(({ state }) => state === 'rolling')) {
    const version = journal.upgrade?.version ?? master;
    const later = await stepsBefore(target, { master, kubelet: version }, newestOf);
    return { steps: isShort(master) ? [{ only: 'nodes', version }, ...later] : [], isResumed: true };
  }
  const members = (await listedGroups(cluster)).flatMap((group) => group.members);
  const [kubelet] = oldestFirst(members.map(({ path }) => kubeletVersion(kubernetes.nodes.of(path))));
  return { steps: await stepsBefore(target, { master, kubelet }, newestOf), isResumed: false };
}

const oldestFirst = (versions: (string | undefined)[]) =>
  versions.flatMap((version) => version ?? []).sort(compareVersions);
