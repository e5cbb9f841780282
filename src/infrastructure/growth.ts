import { bootOf } from '../boot/boot.ts';
import { when } from '../core/collections.ts';
import { together } from '../core/together.ts';
import { joinGroups } from '../machine/vm.ts';
import type { LockedRun, Session } from '../session/session.ts';
import { backendGroup, publicRule } from './balancer.ts';
import type { IpOf } from './endpoints.ts';
import { makeAll, repair } from './make.ts';
import type { CreatePlan } from './plan.ts';
import { EXTERNAL_NAT } from './roles.ts';
import { provideSecrets } from './secrets.ts';

// One master becomes three in steps, each of which leaves a cluster that works:
// 1. The internal balancer is made, with the lone master behind it (`prepareBalancer`).
// 2. The lone master is replaced by one that knows of all three, and whose certificate is good for the balancer.
// 3. Its public address goes to the external balancer, so that every kubeconfig stays right (`handOver`).
// 4. The other two are made, as any missing master is. Until a node is replaced, it goes on using the first.

/** Makes what is missing of the foundation, but for what needs an address that a master still holds. */
export async function makeFoundation(session: Session, plan: CreatePlan): Promise<void> {
  const later = when(plan.handover, publicRule(session.spec));
  const now = plan.missing.foundation.filter(({ path }) => !later.includes(path));
  await together([makeAll(session, now), provideSecrets(session, plan)]);
}

export async function prepareBalancer(session: Session, plan: CreatePlan): Promise<void> {
  await makeFoundation(session, plan);
  for (const { vm, zone } of plan.slots.slice(0, 1))
    await joinGroups(session, { path: vm, groups: [backendGroup(session.spec, zone)] });
}

/** An address has one user at a time, so from outside the VPC the API is away until the balancer has it. */
export async function handOver(
  session: LockedRun,
  { handover, missing }: CreatePlan,
  ipOf: IpOf,
): Promise<void> {
  if (!handover) return;
  const { slot, accessConfig } = handover;
  const [path, networkInterface] = [slot.vm, 'nic0'];
  if (accessConfig) {
    const params = { networkInterface, accessConfig };
    await repair(session, {
      path,
      what: 'its address goes to the balancer',
      method: 'deleteAccessConfig',
      params,
    });
  }
  const body = { ...EXTERNAL_NAT, natIP: ipOf(slot.external ?? '') };
  await together([
    makeAll(
      session,
      missing.foundation.filter((wanted) => wanted.path === publicRule(session.spec)),
    ),
    repair(session, {
      path,
      what: `it now has ${body.natIP}`,
      method: 'addAccessConfig',
      params: { networkInterface },
      body,
    }),
  ]);
}

/** Once there are three, a rollback must not make the first master as it was when it was alone. */
export async function forgetLoneMaster({ store }: Session, { existing, slots }: CreatePlan): Promise<void> {
  const { masterRecord } = existing;
  const former = masterRecord.content.upgrade?.masters[0]?.former;
  if (slots.length === 1 || bootOf(former ?? {}).record?.controlPlane?.addresses.length !== 1) return;
  delete masterRecord.content.upgrade;
  await masterRecord.save(store);
}
