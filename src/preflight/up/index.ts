import type { Finding } from '../../core/findings.ts';
import { checkArtifacts } from '../../boot/kubeadm/mirror.ts';
import type { Session } from '../../session/session.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import { checkBucket } from './bucket.ts';
import {
  checkFixed,
  checkMastersRun,
  checkNotApplied,
  checkRemains,
  checkSeats,
  checkSources,
} from './existing.ts';
import { checkEgress, checkRanges } from './network.ts';
import { checkOwnership } from './ownership.ts';
import { checkPermissions } from './permissions.ts';
import { checkRoom } from './room.ts';

type Check = (session: Session, plan: CreatePlan) => Finding[] | Promise<Finding[]>;

const CHECKS: Check[] = [
  checkOwnership,
  checkRemains,
  checkFixed,
  checkNotApplied,
  checkSeats,
  checkSources,
  checkMastersRun,
  (_, { masters, pools }) => [masters, ...pools].flatMap(({ findings }) => findings),
  checkRanges,
  checkEgress,
  checkRoom,
  checkPermissions,
  checkBucket,
  (session, { artifacts, live }) => checkArtifacts(session, artifacts, live?.record),
];

/** All that would stop the plan, or that the user should know of first. */
export async function checkCreation(session: Session, plan: CreatePlan): Promise<Finding[]> {
  return (await Promise.all(CHECKS.map(async (check) => check(session, plan)))).flat();
}
