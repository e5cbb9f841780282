import { unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import type { KubeReader } from './client.ts';

/** As `kubectl auth can-i` takes it: `patch nodes`, `create pods/eviction`, or `get secrets in kube-system`. */
export type Right = `${string} ${string}`;

/** To cordon a Node, and to empty it. */
export const TO_DRAIN: Right[] = ['patch nodes', 'create pods/eviction'];

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

/** Those of `rights` that the user lacks. Asking changes nothing. Before 1.6, a server cannot be asked. */
export async function denied(kube: KubeReader, rights: Right[]): Promise<Right[]> {
  const answers = unique(rights).map(async (right) => {
    const [, verb, resource, subresource, namespace] =
      /^(\w+) (\w+)(?:\/(\w+))?(?: in (.+))?$/.exec(right) ?? [];
    const review = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes: { verb, resource, subresource, namespace } },
    };
    const answer = await unless(
      ['not-found'],
      kube.review<{ status: { allowed: boolean } }>(REVIEWS, review),
    );
    return answer?.status.allowed === false ? [right] : [];
  });
  return (await Promise.all(answers)).flat();
}
