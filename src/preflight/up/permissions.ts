import { when } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import { checkRights, needFor } from '../permissions.ts';
import type { Session } from '../../session/session.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';

const TO_MAKE_A_VM = [
  'compute.disks.create',
  'compute.instances.create',
  'compute.instances.getSerialPortOutput',
  'compute.instances.setLabels',
  'compute.instances.setMetadata',
  'compute.instances.setServiceAccount',
  'compute.instances.setTags',
  'iam.serviceAccounts.actAs',
];

const TO_REPAIR = { patch: 'update', resize: 'update', reset: 'reset', delete: 'delete' };

export function checkPermissions(session: Session, plan: CreatePlan): Promise<Finding[]> {
  const { site, access, masters, pools, missing, repairs } = plan;
  const newGroups = pools.flatMap(({ groups }) => groups).filter(({ live }) => !live);
  const isInternal = (body: object) => 'addressType' in body;
  return checkRights(session, [
    ...missing.foundation.map(({ path, body }) =>
      needFor(path, isInternal(body) ? 'createInternal' : 'create'),
    ),
    ...newGroups.map(({ path }) => needFor(path, 'create')),
    ...repairs.map(({ path, method }) => needFor(path, TO_REPAIR[method])),
    ...when(missing.masters.length + newGroups.length > 0, ...TO_MAKE_A_VM),
    ...when(
      [masters, ...pools].some(({ running }) => !running),
      'compute.instanceTemplates.create',
    ),
    ...when(missing.backends.length > 0, 'compute.instanceGroups.update'),
    ...when(access.accounts.length > 0, 'iam.serviceAccounts.create'),
    ...when(!site.sharing, 'storage.buckets.create'),
  ]);
}
