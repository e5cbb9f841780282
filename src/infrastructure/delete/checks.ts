import { when } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import type { Address } from '../../gce/resources.ts';
import type { Instance } from '../../gce/types.ts';
import { ofKind } from '../inventory.ts';
import { checkDeletable } from '../../preflight/machines.ts';
import { checkRights, needFor } from '../../preflight/permissions.ts';
import type { Session } from '../../session/session.ts';
import type { DeletePlan } from './plan.ts';
import type { Remains } from './remains.ts';

/** A cluster that cannot be deleted whole is better left whole. */
export async function checkDeletion(
  session: Session,
  { doomed }: DeletePlan,
  { accounts }: Remains,
): Promise<Finding[]> {
  const guarded = ofKind<Instance>(doomed, 'instances').flatMap(checkDeletable);
  const needs = [
    ...doomed.map((resource) =>
      needFor(
        resource.selfLink,
        (resource as Address).addressType === 'INTERNAL' ? 'deleteInternal' : 'delete',
      ),
    ),
    ...when(accounts.length > 0, 'iam.serviceAccounts.delete'),
  ];
  return [...guarded, ...(await checkRights(session, needs))];
}
