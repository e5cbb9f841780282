import { when } from '../../core/collections.ts';
import type { Finding } from '../../core/findings.ts';
import { locate } from '../../gce/paths.ts';
import { checkRights, needsForState } from '../../preflight/permissions.ts';
import type { Session } from '../../session/session.ts';
import type { VmBody } from '../../machine/body.ts';
import type { Check } from './facts.ts';

/** Learning of a missing permission after the deletion would leave the cluster without that master. */
export const checkPermissions: Check = ({ session, due, makesTemplate, reserve }) =>
  checkMayReplace(
    session,
    due.map(({ entry, body }) => ({ ...entry, body })),
    [
      ...when(makesTemplate, 'instanceTemplates.create', 'instanceTemplates.useReadOnly'),
      ...when(reserve.length > 0, 'addresses.create'),
    ],
  );

const each = (kind: string, verbs: string) => verbs.split(' ').map((verb) => `${kind}.${verb}`);

/** `more` are further permissions of Compute Engine. */
export async function checkMayReplace(
  session: Session,
  masters: { body: VmBody; groups: string[] }[],
  more: string[],
): Promise<Finding[]> {
  const nics = masters.flatMap(({ body }) => body.networkInterfaces ?? []);
  // A shared network's permissions are granted on its host project.
  const inSubnet = nics.some(
    ({ subnetwork }) => subnetwork && locate(subnetwork).project === session.spec.project,
  );
  const hasExternal = nics.some(({ accessConfigs }) => accessConfigs?.length);
  const ofCompute = [
    ...each(
      'instances',
      'create delete get getSerialPortOutput setMetadata setLabels setTags setServiceAccount',
    ),
    ...each('disks', 'create use createSnapshot'),
    ...each('snapshots', 'create get'),
    'zoneOperations.get',
    ...when(hasExternal, 'addresses.use'),
    ...when(inSubnet, 'subnetworks.use', 'addresses.useInternal'),
    ...when(inSubnet && hasExternal, 'subnetworks.useExternalIp'),
    ...when(
      masters.some(({ groups }) => groups.length > 0),
      'instanceGroups.update',
      'instances.use',
    ),
    ...more,
  ];
  const needed = [
    ...ofCompute.map((permission) => `compute.${permission}`),
    ...when(
      masters.some(({ body }) => body.serviceAccounts?.length),
      'iam.serviceAccounts.actAs',
    ),
  ];
  return checkRights(session, [...needed, ...(await needsForState(session))]);
}
