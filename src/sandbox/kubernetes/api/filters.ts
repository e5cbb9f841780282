import { isRecord } from '../model/merge.ts';
import type { KubeObject, Requirement } from '../model/objects.ts';
import { selects } from '../model/selectors.ts';
import type { Request } from './request.ts';
import { Failure } from './status.ts';

const SELECTABLE: Record<string, string[]> = {
  Pod: ['spec.nodeName', 'spec.restartPolicy', 'spec.serviceAccountName', 'status.phase', 'status.podIP'],
  Node: ['spec.unschedulable'],
  Secret: ['type'],
  Namespace: ['status.phase'],
  Event: ['involvedObject.kind', 'involvedObject.name', 'involvedObject.uid', 'reason', 'type'],
};

function requirementOf(term: string): Requirement {
  const [, not, name] = /^(!?)\s*([\w./-]+)$/.exec(term) ?? [];
  if (name) return { key: name, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, values = ''] =
    /^([\w./-]+)\s*(==|=|!=)\s*([\w.-]*)$/.exec(term) ??
    /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ??
    [];
  if (!key) throw new Failure(400, `unable to parse requirement: "${term}"`);
  const isNegative = operator === '!=' || operator === 'notin';
  return {
    key,
    operator: isNegative ? 'NotIn' : 'In',
    values: values.split(',').map((value) => value.trim()),
  };
}

function fieldOf(object: KubeObject, path: string[]): string {
  const value = path.reduce<unknown>((inner, field) => (isRecord(inner) ? inner[field] : undefined), object);
  if (path.at(-1) === 'unschedulable') return String(value === true);
  return typeof value === 'string' ? value : '';
}

function fieldTest(kind: string, term: string): (object: KubeObject) => boolean {
  const [, field = term, operator, value] = /^([^!=]+)(==|=|!=)(.*)$/.exec(term) ?? [];
  if (!operator || !['metadata.name', 'metadata.namespace', ...(SELECTABLE[kind] ?? [])].includes(field))
    throw new Failure(400, `field label not supported: ${field}`);
  const path = field.split('.');
  return (object) => (fieldOf(object, path) === value) !== (operator === '!=');
}

/** Splits at commas, but not at those inside `in (a, b)`. */
function termsOf(selector: string | null): string[] {
  return (selector?.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? []).map((term) => term.trim());
}

/** Whether an object falls under the request's namespace and selectors. */
export function filterOf({ query, resource, namespace }: Request): (object: KubeObject) => boolean {
  const selector = { matchExpressions: termsOf(query.get('labelSelector')).map(requirementOf) };
  const tests = termsOf(query.get('fieldSelector')).map((term) => fieldTest(resource.kind, term));
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    selects(selector, object.metadata.labels) &&
    tests.every((test) => test(object));
}
