import { unless } from '../core/errors.ts';
import type { KubeReader } from './client.ts';
import type { LabelSelector, ObjectMeta } from './types.ts';

interface Rule {
  operations?: string[];
  apiGroups?: string[];
  resources?: string[];
  scope?: string;
}

/** An admission webhook, mutating or validating. */
export interface Webhook {
  name: string;
  /** The name of its configuration. */
  configuration: string;
  clientConfig: { service?: { namespace: string; name: string } };
  failurePolicy?: string;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  matchConditions?: object[];
  rules?: Rule[];
}

const GROUP = '/apis/admissionregistration.k8s.io';

/** Those whose failure fails the request. None before 1.9. */
export async function listFailClosedWebhooks(kube: KubeReader): Promise<Webhook[]> {
  const version = (await kube.find<{ preferredVersion: { version: string } }>(GROUP))?.preferredVersion
    .version;
  if (!version) return [];
  const lists = ['mutating', 'validating'].map((kind) =>
    unless(
      ['not-found'],
      kube.list<{ metadata: ObjectMeta; webhooks?: Webhook[] }>(
        `${GROUP}/${version}/${kind}webhookconfigurations`,
      ),
    ),
  );
  const byDefault = version === 'v1' ? 'Fail' : 'Ignore';
  return (await Promise.all(lists))
    .flatMap((list) => list ?? [])
    .flatMap(({ metadata, webhooks = [] }) =>
      webhooks.map((webhook) => ({ ...webhook, configuration: metadata.name })),
    )
    .filter(({ failurePolicy = byDefault }) => failurePolicy === 'Fail');
}

/** Whether its rules match an operation on a resource of the core group, such as `CREATE` of `pods/eviction`. */
export function intercepts({ rules = [] }: Webhook, operation: string, path: string): boolean {
  const [resource, subresource = ''] = path.split('/');
  const isAmong = (list: string[] = [], value: string) => list.includes('*') || list.includes(value);
  const matches = (pattern: string) => {
    const [ofResource = '', ofSubresource = ''] = pattern.split('/');
    return isAmong([ofResource], resource ?? '') && isAmong([ofSubresource], subresource);
  };
  return rules.some(
    ({ operations, apiGroups, resources = [], scope }) =>
      isAmong(operations, operation) &&
      isAmong(apiGroups, '') &&
      scope !== (resource === 'nodes' ? 'Namespaced' : 'Cluster') &&
      resources.some(matches),
  );
}
