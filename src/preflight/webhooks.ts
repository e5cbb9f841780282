import pMap from 'p-map';
import type { Cluster } from '../cluster/cluster.ts';
import { memoize, unique, uniqueBy } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { namesOf } from '../kube/pods.ts';
import { selects } from '../kube/selectors.ts';
import type { Labels } from '../kube/types.ts';
import { intercepts, listFailClosedWebhooks, type Webhook } from '../kube/webhooks.ts';
import { podSelector } from '../workloads/budgets.ts';
import { describeWorkload, type PlannedPod } from '../workloads/placement.ts';
import { readNamespaces } from '../workloads/workloads.ts';
import { type Check, evictions, type Impact, isRecovery } from './impact.ts';
import { orUnchecked } from './unchecked.ts';
import { naming } from './waivers.ts';

/** The requests that a roll cannot do without. */
const NEEDED = [
  ['CREATE', 'pods'],
  ['CREATE', 'pods/binding'],
  ['CREATE', 'pods/eviction'],
  ['CREATE', 'nodes'],
  ['UPDATE', 'nodes'],
] as const;

/** A webhook, and the pods behind its Service. */
interface Served {
  webhook: Webhook;
  pods: PlannedPod[];
  ready: PlannedPod[];
}

interface Facts {
  all: Served[];
  evicted: Set<PlannedPod>;
  /** Whether a replacement for the pod has to get past the webhook, unless a match condition exempts it. */
  guards: (webhook: Webhook, pod: PlannedPod) => boolean;
  refuse: typeof error;
}

/** While a webhook that fails closed has no pod, the API server refuses all that it would be asked about. */
export const checkWebhooks: Check = (impact, cluster) =>
  orUnchecked('webhooks', 'Admission webhooks', findingsOf(impact, cluster));

async function findingsOf(impact: Impact, cluster: Cluster): Promise<Finding[]> {
  const evicted = new Set((await evictions(impact, cluster)).flatMap(({ pods }) => pods));
  const all = evicted.size > 0 ? await observeWebhooks(cluster) : [];
  if (all.length === 0) return [];
  const isSelective = all.some(({ webhook }) => Object.keys(webhook.namespaceSelector ?? {}).length > 0);
  const labelsOf = isSelective ? await readNamespaces(cluster.kube) : () => ({});
  const guards = (webhook: Webhook, { namespace, labels }: PlannedPod) => {
    const sees = (resource: string, object?: Labels) =>
      intercepts(webhook, 'CREATE', resource) && selects(webhook.objectSelector ?? {}, object);
    return (
      selects(webhook.namespaceSelector ?? {}, labelsOf(namespace)) &&
      (sees('pods', labels) || sees('pods/binding'))
    );
  };
  const facts = { all, evicted, guards, refuse: isRecovery(impact) ? warning : error };
  // A configuration often has many webhooks on one Service. The worst speaks for them.
  const judged = all
    .flatMap((served) => judge(served, facts).map((finding) => ({ ...served, finding })))
    .sort((a, b) => Number(b.finding.severity === 'error') - Number(a.finding.severity === 'error'));
  return uniqueBy(judged, ({ webhook }) => `${webhook.configuration} ${serviceOf(webhook)}`).flatMap(
    ({ webhook, pods, finding }) =>
      naming(
        cluster,
        unique([...pods.flatMap(namesOf), serviceOf(webhook), webhook.configuration, webhook.name]),
        finding,
      ),
  );
}

const serviceOf = ({ clientConfig: { service } }: Webhook) => `${service?.namespace}/${service?.name}`;

/** Those that are served from outside the cluster, by a URL or a Service with no selector, are not the roll's to stop. */
async function observeWebhooks({ kube, workloads }: Cluster): Promise<Served[]> {
  const webhooks = (await listFailClosedWebhooks(kube)).filter((webhook) =>
    NEEDED.some(([operation, resource]) => intercepts(webhook, operation, resource)),
  );
  if (webhooks.length === 0) return [];
  const select = podSelector(await workloads());
  const find = memoize((path: string) => kube.find<{ spec?: { selector?: Labels } }>(path));
  const served = await pMap(webhooks, async (webhook): Promise<Served[]> => {
    if (!webhook.clientConfig.service) return [];
    const { namespace, name } = webhook.clientConfig.service;
    const service = await find(`/api/v1/namespaces/${namespace}/services/${name}`);
    const matchLabels = service?.spec?.selector;
    if (service && !matchLabels) return [];
    const pods = matchLabels ? select(namespace, { matchLabels }).filter((pod) => !pod.terminating) : [];
    return [{ webhook, pods, ready: pods.filter((pod) => pod.ready) }];
  });
  return served.flat();
}

function judge(served: Served, facts: Facts): Finding[] {
  const { webhook, ready } = served;
  const { evicted, guards, refuse } = facts;
  const title = `Webhook ${webhook.name} of ${webhook.configuration} fails closed`;
  const [first] = ready;
  if (!first) {
    const message = `${title}, and its Service ${serviceOf(webhook)} has no Ready pod. It may refuse the pods that replace evicted ones.`;
    return [warning('webhooks', message, 'Bring it back, or delete its configuration if it is left over.')];
  }
  // A drain keeps one replica of several Ready, but only for as long as the others find a node.
  if (!ready.every((pod) => evicted.has(pod) && pod.node === first.node)) return [];
  const where = `${ready.length > 1 ? 'all its Ready pods are' : 'its only Ready pod is'} on ${first.node} (${describeWorkload(first)})`;
  const guard = guardOf(served, facts);
  const exemption = `exempt the namespace ${first.namespace} with a namespaceSelector`;
  if (guard) {
    const who =
      guard === webhook ? 'it would itself' : `webhook ${guard.name}, which is evicted with it, would`;
    const message = `${title}, and ${where}. Once that is evicted, ${who} have to admit the replacement, so none could be made.`;
    return [refuse('webhooks', message, `Run a second replica on another node, or ${exemption}.`)];
  }
  const remedy = `Run a replica on another node${guards(webhook, first) ? `, and ${exemption}` : ''}.`;
  return [
    warning(
      'webhooks',
      `${title}, and ${where}. Requests that it matches may fail during that drain.`,
      remedy,
    ),
  ];
}

/** The webhook that would lock this one out: itself, or one that it locks out in turn. */
function guardOf(served: Served, { all, guards }: Facts): Webhook | undefined {
  const onlyPodOf = ({ webhook, pods }: Served) =>
    pods.length === 1 && !webhook.matchConditions?.length ? pods[0] : undefined;
  const own = onlyPodOf(served);
  return [served, ...all].find((other) => {
    const theirs = onlyPodOf(other);
    return (
      own &&
      theirs &&
      own.node === theirs.node &&
      guards(other.webhook, own) &&
      guards(served.webhook, theirs)
    );
  })?.webhook;
}
