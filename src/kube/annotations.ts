import { z } from 'zod';
import { failure } from '../core/errors.ts';
import { tryJson } from '../core/json.ts';
import type { Node } from './types.ts';

// What kuberoll writes on Nodes. Each annotation is JSON with a `format`.

/** On a Node still to be replaced, beside a PreferNoSchedule taint of the same key. */
export const OUTDATED = 'kuberoll.dev/outdated';
/** Set in the same patch as our cordon. */
export const CORDON = 'kuberoll.dev/cordon';
/** On a surge VM's Node, beside the cluster autoscaler's own annotation. */
export const SURGE = 'kuberoll.dev/spare';

const FORMAT = 1;

const cordonSchema = z.object({
  /** The VM's path. */
  vm: z.string(),
  /** The template that it is going to, or empty if it is only leaving. */
  template: z.string(),
  /** The boot that is being replaced. */
  bootId: z.string(),
  /** Of the request that replaces it, so that a rerun cannot replace it twice. */
  requestId: z.string(),
  wasCordoned: z.boolean(),
  /** When we labelled the Node to take it out of load balancers, if we did. */
  excludedAt: z.string().optional(),
});

export type CordonAnnotation = z.output<typeof cordonSchema>;

export function encodeAnnotation(content: object): string {
  return JSON.stringify({ format: FORMAT, ...content });
}

export function readAnnotation<T>(
  object: Pick<Node, 'metadata'> | undefined,
  key: string,
  schema: z.ZodType<T>,
  kind = 'Node',
): T | undefined {
  const text = object?.metadata.annotations?.[key];
  if (text === undefined) return undefined;
  const json = tryJson(text) as { format?: number } | undefined;
  const annotation = schema.safeParse(json);
  if (annotation.success && json?.format === FORMAT) return annotation.data;
  const { name, namespace } = object?.metadata ?? {};
  const command = `kubectl ${namespace ? `-n ${namespace} ` : ''}annotate ${kind.toLowerCase()} ${name} ${key}-`;
  throw failure(
    'bad-mark',
    `This kuberoll cannot read the annotation ${key} of ${kind} ${name}.`,
    `If a newer kuberoll wrote it, use that one. Otherwise run \`${command}\`.`,
  );
}

export const cordonAnnotation = (node?: Node) => readAnnotation(node, CORDON, cordonSchema);

export const hasAnnotation = (node: Node | undefined, key: string) =>
  node?.metadata.annotations?.[key] !== undefined;

/** All that a roll leaves on a Node until it ends. */
export const ROLL_ANNOTATIONS = [CORDON, OUTDATED, SURGE];

export const hasRollAnnotation = (node?: Node) => ROLL_ANNOTATIONS.some((key) => hasAnnotation(node, key));

export function isCordonedByOperator(node?: Node): boolean {
  return cordonAnnotation(node)?.wasCordoned ?? node?.spec?.unschedulable === true;
}
