import { MINUTE } from '../../../core/duration.ts';
import { unless } from '../../../core/errors.ts';
import type { Finding } from '../../../core/findings.ts';
import { inProject, inRegion, locate, regionOf } from '../../../gce/paths.ts';
import type { MachineType, Quota } from '../../../gce/types.ts';
import { isFinished, PODS, summarisePod } from '../../../kube/pods.ts';
import { permissionFindings } from '../../checks/access.ts';
import { checkBudgets } from '../../checks/budgets.ts';
import { checkBarePods, checkEmptyDir, checkLocalVolumes } from '../../checks/data.ts';
import { error } from '../../checks/facts.ts';
import { observeExpiries } from '../../observe/expiries.ts';
import { observePermissions } from '../../observe/project.ts';
import { observeWorkloads } from '../../observe/workloads.ts';
import type { Session } from '../../session.ts';
import type { VmBody } from '../body.ts';
import type { Check } from './facts.ts';

// A backup, a deletion and a boot, with some margin.
const TIME_PER_MASTER = 10 * MINUTE;

export const checkPods: Check = ({ session, survey, due }) =>
  survey.cluster
    ? checkPodsOn(
        session,
        due.flatMap(({ entry }) => entry.node ?? []),
      )
    : [];

/** What draining these Nodes would run into. Most masters have nothing to evict, which is quick to learn. */
export async function checkPodsOn(session: Session, nodes: string[]): Promise<Finding[]> {
  const { kube } = session;
  const lists = await Promise.all(
    nodes.map((node) => kube.scan(PODS, summarisePod, { fieldSelector: `spec.nodeName=${node}` })),
  );
  if (lists.every(({ items }) => items.every((pod) => pod.stays))) return [];
  const workloads = await observeWorkloads(kube);
  const drained = nodes.map((node) => ({
    pods: workloads.podsOn.get(node)?.filter((pod) => !pod.stays && !isFinished(pod)) ?? [],
  }));
  // Only a node of a roll can be left for later.
  const spec = { ...session.spec, upgrade: { ...session.spec.upgrade, onBlocked: 'stop' as const } };
  return [checkBudgets, checkBarePods, checkEmptyDir, checkLocalVolumes].flatMap((check) =>
    check({ workloads, drained, spec }),
  );
}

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

const when = (condition: boolean, ...permissions: string[]) => (condition ? permissions : []);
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
  return permissionFindings(await observePermissions(session, needed), session.spec.project);
}

export const checkQuota: Check = async ({ session: { compute, spec }, due, survey, reserve }) => {
  const quotasOf = async (path: string) =>
    (await unless(['forbidden'], compute.get<{ quotas?: Quota[] }>(path)))?.quotas ?? [];
  const cpusOf = async (path?: string) => (path && (await compute.find<MachineType>(path))?.guestCpus) || 0;
  const quotas = await Promise.all(
    [inProject(spec.project), inRegion(spec.project, regionOf(spec.zone))].map(quotasOf),
  );
  const needed: Record<string, number> = {
    SNAPSHOTS: survey.open?.backup ? 0 : survey.masters.length,
    STATIC_ADDRESSES: reserve.filter(({ addressType }) => addressType === 'EXTERNAL').length,
    CPUS:
      due.length * ((await cpusOf(due[0]?.body.machineType)) - (await cpusOf(due[0]?.master.vm.machineType))),
  };
  return quotas.flat().flatMap(({ metric, limit = Infinity, usage = 0 }) => {
    const more = needed[metric] ?? 0;
    if (more <= 0 || usage + more <= limit) return [];
    const message = `The masters need ${more} more of the quota ${metric}, and ${usage} of ${limit} are in use.`;
    return error('quota', message, 'Free some of it, or ask for more under IAM & Admin > Quotas.');
  });
};

/** Credentials that lapse in mid-run would make a good replacement look dead. */
export const checkCredentials: Check = async ({ session: { kube, clock }, due }) => {
  const end = clock.now() + due.length * TIME_PER_MASTER;
  const expiring = (await observeExpiries(kube, await kube.access(), [])).filter(({ at }) => at < end);
  return expiring.map(({ what, at, remedy }) =>
    error('expiry', `${what} is valid only until ${new Date(at).toISOString()}.`, remedy),
  );
};
