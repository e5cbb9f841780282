import { parseDuration } from '../../../core/duration.ts';
import { directionOf, isHealthy, keyOf } from '../model/facts.ts';
import type { KubeObject, Labels, Webhook, WebhookConfiguration } from '../model/objects.ts';
import { selects } from '../model/selectors.ts';
import type { Store } from '../model/store.ts';

/** A request to create a pod, or an eviction. */
export interface Attempt {
  resource: 'pods' | 'pods/eviction';
  metadata: { name: string; namespace?: string; labels?: Labels };
}

export interface Refusal {
  code: number;
  reason: string;
  message: string;
}

function isAskedAbout(store: Store, webhook: Webhook, { resource, metadata }: Attempt): boolean {
  const has = (list: string[] = [], ...wanted: string[]) => wanted.some((each) => list.includes(each));
  const [, subresource] = resource.split('/');
  const patterns = [resource, 'pods/*', '*/*', subresource ? `*/${subresource}` : '*'];
  return (
    (webhook.rules ?? []).some(
      (rule) =>
        has(rule.operations, 'CREATE', '*') &&
        has(rule.apiGroups, '', '*') &&
        has(rule.apiVersions, 'v1', '*') &&
        has(rule.resources, ...patterns) &&
        rule.scope !== 'Cluster',
    ) &&
    selects(webhook.namespaceSelector ?? {}, store.labelsOfNamespace(metadata.namespace)) &&
    selects(webhook.objectSelector ?? {}, metadata.labels)
  );
}

/** One with a URL runs outside the cluster, and always answers. */
function outageOf(store: Store, { clientConfig: { service } }: Webhook): string | undefined {
  if (!service) return undefined;
  const found = store.services.get(service.name, service.namespace);
  if (!found) return `service "${service.name}" not found`;
  const selector = { matchLabels: found.spec.selector };
  const isServed = store
    .podsIn(service.namespace)
    .some((pod) => isHealthy(pod) && selects(selector, pod.metadata.labels));
  return isServed ? undefined : `no endpoints available for service "${service.name}"`;
}

/** When each configuration was first asked about each object. */
const firstAsked = new WeakMap<KubeObject, Map<string, number>>();

function isDenied(store: Store, configuration: WebhookConfiguration, attempt: Attempt): boolean {
  const text = directionOf(configuration, 'deny-for');
  if (!text) return false;
  const times = firstAsked.get(configuration) ?? new Map<string, number>();
  const since = times.get(keyOf(attempt)) ?? store.now();
  firstAsked.set(configuration, times.set(keyOf(attempt), since));
  return store.now() < since + (parseDuration(text) ?? Infinity);
}

/** What the admission webhooks have against a request. */
export function refusalOf(store: Store, attempt: Attempt): Refusal | undefined {
  for (const configuration of store.webhookConfigurations.flatMap((table) => table.all())) {
    for (const webhook of configuration.webhooks ?? []) {
      if (!isAskedAbout(store, webhook, attempt)) continue;
      const outage = outageOf(store, webhook);
      if (outage && webhook.failurePolicy !== 'Ignore') {
        const message = `Internal error occurred: failed calling webhook "${webhook.name}": failed to call webhook: ${outage}`;
        return { code: 500, reason: 'InternalError', message };
      }
      if (outage || !isDenied(store, configuration, attempt)) continue;
      // The API server raises a webhook's code to 400, and passes any higher one on.
      const code = Math.max(400, Number(directionOf(configuration, 'deny-code')) || 0);
      return { code, reason: '', message: `admission webhook "${webhook.name}" denied the request: not yet` };
    }
  }
  return undefined;
}
