import { z } from 'zod';
import { isRecord, merged, type Json } from '../model/merge.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Resource } from './resources.ts';
import { Failure, invalid } from './status.ts';

const WORD = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const SUBDOMAIN = '[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?';

const key = z.string().regex(new RegExp(`^(?:${SUBDOMAIN}/)?${WORD}$`), 'not a qualified name');
const value = z.string().regex(new RegExp(`^(?:${WORD})?$`), 'not a valid label value');
const labels = z.record(key, value).optional();
const count = z.union([z.int().min(0), z.string().regex(/^\d+%$/, 'neither a number nor a percentage')]);
const selector = z.object({
  matchLabels: labels,
  matchExpressions: z
    .array(z.object({ key, operator: z.string(), values: z.array(value).optional() }))
    .optional(),
});
const named = z.object({ name: z.string() });
const nodeSelector = z.object({ nodeSelectorTerms: z.array(selector) });
const required = (rule: z.ZodType) =>
  z.object({ requiredDuringSchedulingIgnoredDuringExecution: rule.optional() }).optional();
const term = z.object({
  labelSelector: selector.optional(),
  namespaceSelector: selector.optional(),
  namespaces: z.array(z.string()).optional(),
  topologyKey: key,
});
const spread = term.extend({
  maxSkew: z.int().min(1),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
  matchLabelKeys: z.array(key).optional(),
});
const affinity = z.object({
  nodeAffinity: required(nodeSelector),
  podAffinity: required(z.array(term)),
  podAntiAffinity: required(z.array(term)),
});
const podSpec = z.object({
  affinity: affinity.optional(),
  containers: z.array(named.extend({ image: z.string(), ports: z.array(z.object({})).optional() })).min(1),
  topologySpreadConstraints: z.array(spread).optional(),
  volumes: z.array(named).optional(),
  tolerations: z.array(z.object({})).optional(),
  nodeSelector: labels,
});
const workload = z.object({
  spec: z.object({
    replicas: z.int().min(0).optional(),
    volumeClaimTemplates: z.array(z.object({ metadata: named, spec: z.object({}) })).optional(),
    template: z.object({ metadata: z.object({ labels }).optional(), spec: podSpec }),
  }),
});
const taints = z
  .array(
    z.object({
      key,
      value: value.optional(),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  )
  .refine(
    (all) => new Set(all.map((taint) => `${taint.key}:${taint.effect}`)).size === all.length,
    'taints must be unique by key and effect pair',
  );
const budget = z
  .object({ selector: selector.optional(), minAvailable: count.optional(), maxUnavailable: count.optional() })
  .refine(
    (spec) => spec.minAvailable === undefined || spec.maxUnavailable === undefined,
    'minAvailable and maxUnavailable cannot be both set',
  );

const webhookConfiguration = z.object({
  webhooks: z
    .array(
      named.extend({
        clientConfig: z.object({ service: named.extend({ namespace: z.string() }).optional() }),
        namespaceSelector: selector.optional(),
        objectSelector: selector.optional(),
        rules: z.array(z.object({})).optional(),
      }),
    )
    .optional(),
});

const name = z.string().regex(new RegExp(`^${SUBDOMAIN}$`), 'not a lowercase RFC 1123 subdomain');
const metadata = z.object({ name, labels, annotations: z.record(key, z.string()).optional() });
const COMMON = z.object({ metadata });
// Roles are often named like `system:node`.
const ROLE = z.object({ metadata: metadata.extend({ name: z.string().min(1) }) });

const SCHEMAS: Record<string, z.ZodType> = {
  Node: z.object({ spec: z.object({ unschedulable: z.boolean().optional(), taints: taints.optional() }) }),
  Pod: z.object({ spec: podSpec }),
  PodDisruptionBudget: z.object({ spec: budget }),
  Secret: z.object({ data: z.record(z.string(), z.base64()).optional() }),
  ConfigMap: z.object({ data: z.record(z.string(), z.string()).optional() }),
  PersistentVolume: z.object({
    spec: z.object({ nodeAffinity: z.object({ required: nodeSelector }).optional() }),
  }),
  PersistentVolumeClaim: z.object({ spec: z.object({}) }),
  Event: z
    .object({
      metadata: z.object({ namespace: z.string().optional() }),
      involvedObject: z.object({ namespace: z.string().optional() }).optional(),
    })
    .refine(
      ({ metadata, involvedObject }) =>
        (metadata.namespace ?? 'default') === (involvedObject?.namespace || 'default'),
      'involvedObject.namespace does not match event.namespace',
    ),
  Service: z.object({ spec: z.object({ selector: labels }) }),
  MutatingWebhookConfiguration: webhookConfiguration,
  ValidatingWebhookConfiguration: webhookConfiguration,
  Deployment: workload,
  ReplicaSet: workload,
  ReplicationController: workload,
  StatefulSet: workload,
  DaemonSet: workload,
  Job: workload,
};

export function validate(resource: Resource, object: KubeObject): void {
  for (const schema of [resource.kind.includes('Role') ? ROLE : COMMON, SCHEMAS[resource.kind]]) {
    const [issue] = schema?.safeParse(object).error?.issues ?? [];
    if (issue) throw invalid(resource, object.metadata.name, `${issue.path.join('.')}: ${issue.message}`);
  }
}

function withoutEmpty(object: Json | undefined, fields: string[]): Json {
  const isEmpty = (field: string) => ['false', '{}', '[]'].includes(JSON.stringify(object?.[field]));
  return Object.fromEntries(fields.filter(isEmpty).map((field) => [field, null]));
}

function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const present = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined);
  return Object.fromEntries(present.map(([field, inner]) => [field, withoutNulls(inner)]));
}

/** What the server keeps of a body: no type, no nulls, no empty values where Go leaves them out. */
export function normalised(resource: Resource, body: Json): KubeObject {
  const { apiVersion = resource.apiVersion, kind = resource.kind, stringData, ...fields } = body;
  if (apiVersion !== resource.apiVersion || kind !== resource.kind)
    throw new Failure(400, `the body is not a ${resource.kind} in the version ${resource.apiVersion}`);
  const object = withoutNulls(fields) as KubeObject;
  const texts = Object.entries(stringData ?? {}) as [string, unknown][];
  const data = Object.fromEntries(
    texts.map(([field, text]) => [field, Buffer.from(String(text)).toString('base64')]),
  );
  return merged(object, {
    metadata: withoutEmpty({ ...object.metadata }, ['labels', 'annotations', 'finalizers']),
    ...(kind === 'Node' && { spec: withoutEmpty({ ...object.spec }, ['unschedulable', 'taints']) }),
    ...(texts.length > 0 && { data }),
  });
}
