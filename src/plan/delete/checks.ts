import type { Finding } from '../../core/findings.ts';
import { nameOf } from '../../gce/paths.ts';
import type { Address } from '../../gce/resources.ts';
import type { Instance } from '../../gce/types.ts';
import { error } from '../checks/facts.ts';
import { ofKind } from '../inventory.ts';
import { checkRights, needFor } from '../rights.ts';
import type { Session } from '../session.ts';
import type { DeletePlan } from './plan.ts';
import type { Remains } from './state.ts';

/** A cluster that cannot be deleted whole is better left whole. */
export async function checkDeletion(
  session: Session,
  { doomed }: DeletePlan,
  { accounts }: Remains,
): Promise<Finding[]> {
  const guarded = ofKind<Instance>(doomed, 'instances')
    .filter(({ deletionProtection }) => deletionProtection)
    .map(({ name, zone }) =>
      error(
        'deletion-protection',
        `${name} is protected from deletion.`,
        `If it is meant to go, run \`gcloud compute instances update ${name} --zone ${nameOf(zone)} --no-deletion-protection\`.`,
      ),
    );
  const needs = [
    ...doomed.map((resource) =>
      needFor(
        resource.selfLink,
        (resource as Address).addressType === 'INTERNAL' ? 'deleteInternal' : 'delete',
      ),
    ),
    ...accounts.map(() => ({ project: session.spec.project, permission: 'iam.serviceAccounts.delete' })),
  ];
  return [...guarded, ...(await checkRights(session, needs))];
}
