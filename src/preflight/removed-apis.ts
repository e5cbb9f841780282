import pMap from 'p-map';
import type { Cluster } from '../cluster/cluster.ts';
import { unique, when } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { type Finding, warning } from '../core/findings.ts';
import { tryJson } from '../core/json.ts';
import { samplesOf } from '../core/metrics.ts';
import { listed } from '../core/words.ts';
import { listHelmReleases } from '../kube/helm.ts';
import type { ObjectMeta } from '../kube/types.ts';
import { ApiServer } from '../masters/api-server.ts';
import type { ObservedMaster } from '../masters/observe.ts';
import { apisRemovedBetween, type RemovedApi } from '../release/removed-apis.ts';
import { minorOf } from '../release/version.ts';
import { type Check, findEach } from './impact.ts';
import { orUnchecked } from './unchecked.ts';
import { findingsAbout } from './waivers.ts';

const CODE = 'removed-apis';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Before this, the API server does not count requests for deprecated APIs. */
const COUNTED_SINCE = 19;
/** The control plane's own writers, which are upgraded with it. */
const OWN_MANAGER = /^(kube-(apiserver|controller-manager|scheduler)|kubelet|api-priority-and-fairness)/;

/** Stored objects are converted, so nothing is lost. What breaks is each client that still asks for the old version. */
export const checkRemovedApis: Check = async ({ versions, masters: plan }, cluster) => {
  const steps = versions.filter(({ role }) => role === 'master');
  const from = Math.min(...steps.flatMap((step) => (step.from ? minorOf(step.from) : [])));
  const to = Math.max(...steps.map((step) => minorOf(step.to)));
  if (!plan?.plane.kubernetes || from >= to) return [];
  const removed = apisRemovedBetween(from, to);
  const answering = plan.plane.masters.filter(({ api }) => !api.trouble);
  const parts = await Promise.all([
    from < COUNTED_SINCE
      ? []
      : orUnchecked(CODE, 'Requests for removed APIs', requested(cluster, answering, to)),
    findEach(removed, (api) => orUnchecked(CODE, `The writers of ${api.resource}`, written(cluster, api))),
    removed.length > 0 ? orUnchecked(CODE, 'Helm releases', inHelmReleases(cluster, removed)) : [],
  ]);
  return parts.flat();
};

/** Each API server counts for itself, and only since it started. */
async function requested(cluster: Cluster, masters: ObservedMaster[], to: number): Promise<Finding[]> {
  const samples = await pMap(masters, async (master) => {
    const isAlone = (await cluster.masters()).length === 1;
    return samplesOf(
      await new ApiServer(cluster, master, isAlone).metrics(),
      'apiserver_requested_deprecated_apis',
    );
  });
  const names = samples
    .flat()
    .filter(({ labels }) => labels.removed_release && minorOf(`v${labels.removed_release}.0`) <= to)
    .map(({ labels: { resource, version, group } }) => [resource, version, group].filter(Boolean).join('.'));
  return findingsAbout(
    cluster,
    CODE,
    unique(names),
    (name) => [name],
    (some) =>
      warning(
        CODE,
        `Since the API servers started, clients have asked for APIs that 1.${to} no longer serves: ${listed(some)}.`,
        'Upgrade those clients first. The audit log marks their requests with the annotation k8s.io/removed-release.',
      ),
  );
}

/** Objects are listed by the successor: a request for the old version would be counted against the next plan. */
async function written(cluster: Cluster, api: RemovedApi): Promise<Finding[]> {
  const { apiVersion, kind, resource, removedIn, successor } = api;
  const writersOf = ({
    metadata,
  }: {
    metadata: ObjectMeta & { managedFields?: { manager?: string; apiVersion?: string }[] };
  }) => {
    const applied = tryJson(metadata.annotations?.[LAST_APPLIED] ?? '') as
      { apiVersion?: unknown } | null | undefined;
    const managers = (metadata.managedFields ?? []).filter((entry) => entry.apiVersion === apiVersion);
    const writers = [
      ...managers.map(({ manager = 'a client' }) => manager),
      ...when(applied?.apiVersion === apiVersion, 'kubectl'),
    ];
    const id = [metadata.namespace, metadata.name].filter(Boolean).join('/');
    return { id, writers: unique(writers.filter((writer) => !OWN_MANAGER.test(writer))) };
  };
  const found = successor
    ? await unless(
        ['not-found'],
        cluster.kube.scan(`/apis/${successor}/${resource}`, writersOf, {}, { managedFields: true }),
      )
    : undefined;
  const objects = found?.items.filter(({ writers }) => writers.length > 0) ?? [];
  return findingsAbout(
    cluster,
    CODE,
    objects,
    ({ id }) => [id],
    (some) =>
      warning(
        CODE,
        `1.${removedIn} no longer serves ${kind} as ${apiVersion}, in which these were written: ${listed(some.map(({ id, writers }) => `${id} (by ${listed(writers)})`))}.`,
        `Change their manifests, or upgrade what writes them, to use ${successor}.`,
      ),
  );
}

/** Helm cannot upgrade or uninstall a release whose stored manifest has a version that is no longer served. */
async function inHelmReleases(cluster: Cluster, removed: RemovedApi[]): Promise<Finding[]> {
  const gone = new Set(removed.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`));
  const releases = (await listHelmReleases(cluster.kube))
    .map(({ id, types }) => ({ id, types: unique(types.filter((type) => gone.has(type))) }))
    .filter(({ types }) => types.length > 0);
  return findingsAbout(
    cluster,
    CODE,
    releases,
    ({ id }) => [id],
    (some) =>
      warning(
        CODE,
        `Helm releases hold APIs that the upgrade removes: ${listed(some.map(({ id, types }) => `${id} (${listed(types)})`))}.`,
        'Upgrade those releases first: afterwards Helm could not read them.',
      ),
  );
}
