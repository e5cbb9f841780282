import { MINUTE } from '../../core/duration.ts';
import { error } from '../../core/findings.ts';
import type { MachineType } from '../../gce/types.ts';
import { observeExpiries } from '../../kube/expiries.ts';
import { observeProject } from '../../cluster/project.ts';
import { checkQuotas } from '../../machine/quota.ts';
import type { Check } from './facts.ts';

// A backup, a deletion and a boot, with some margin.
const TIME_PER_MASTER = 10 * MINUTE;

export const checkQuota: Check = async ({ session, due, survey, reserve }) => {
  const cpusOf = async (path?: string) =>
    (path && (await session.compute.find<MachineType>(path))?.guestCpus) || 0;
  const project = await observeProject(session, []);
  const needed = {
    SNAPSHOTS: survey.open?.backup ? 0 : survey.masters.length,
    STATIC_ADDRESSES: reserve.filter(({ addressType }) => addressType === 'EXTERNAL').length,
    CPUS:
      due.length * ((await cpusOf(due[0]?.body.machineType)) - (await cpusOf(due[0]?.master.vm.machineType))),
  };
  return checkQuotas(project, 'The masters need', Object.entries(needed));
};

/** Credentials that lapse in mid-run would make a good replacement look dead. */
export const checkCredentials: Check = async ({ session: { kube, clock }, due }) => {
  const end = clock.now() + due.length * TIME_PER_MASTER;
  const expiring = (await observeExpiries(kube, await kube.access(), [])).filter(({ at }) => at < end);
  return expiring.map(({ what, at, remedy }) =>
    error('expiry', `${what} is valid only until ${new Date(at).toISOString()}.`, remedy),
  );
};
