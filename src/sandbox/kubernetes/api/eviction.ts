import type { Reply } from '../../http.ts';
import { budgetsOf } from '../controllers/budgets.ts';
import { deletePod } from '../model/deletion.ts';
import { isActive, isReady, isTerminating, timestamp } from '../model/facts.ts';
import type { Budget, Pod } from '../model/objects.ts';
import { checkPreconditions, type DeleteOptions } from './delete.ts';
import { admit, existing, isDryRun, objectBody, type Request } from './request.ts';
import { evictionVersionAt } from './resources.ts';
import { Failure } from './status.ts';

interface Eviction {
  apiVersion?: string;
  kind?: string;
  metadata?: { name?: string; namespace?: string };
  deleteOptions?: DeleteOptions;
}

const VIOLATION = "Cannot evict pod as it would violate the pod's disruption budget.";
const TWO_BUDGETS =
  'This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.';
const CAUSES_SINCE = 8;
/** Before this, a budget also held back pods that were pending, terminating or not ready. */
const LENIENT_SINCE = 19;

function evictionOf({ call, minor, name, namespace }: Request): Eviction {
  const eviction: Eviction = objectBody(call);
  const offered = `policy/${evictionVersionAt(minor)}`;
  const { apiVersion = offered, kind = 'Eviction', metadata } = eviction;
  // A server that offers policy/v1 still takes the beta, long after it stopped serving beta budgets.
  const accepted = offered === 'policy/v1' ? [offered, 'policy/v1beta1'] : [offered];
  if (kind !== 'Eviction' || !accepted.includes(apiVersion))
    throw new Failure(400, `no kind "${kind}" is registered for version "${apiVersion}"`);
  if (metadata?.name !== name) throw new Failure(400, 'name in URL does not match name in Eviction object');
  if ((metadata?.namespace ?? namespace) !== namespace)
    throw new Failure(
      400,
      'the namespace of the provided object does not match the namespace sent on the request',
    );
  return eviction;
}

/** The budget that must pay for this eviction, if any must. */
function payingBudget({ world, minor }: Request, pod: Pod): Budget | undefined {
  const isLenient = minor >= LENIENT_SINCE;
  if (isLenient && (!isActive(pod) || pod.status.phase === 'Pending')) return undefined;
  const [budget, another] = budgetsOf(world, pod);
  if (another) throw new Failure(500, TWO_BUDGETS, '');
  if (!budget || !isLenient || isReady(pod)) return budget;
  const { currentHealthy, desiredHealthy } = budget.status;
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return isMet || budget.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' ? undefined : budget;
}

function checkBudget({ minor }: Request, { metadata, status }: Budget): void {
  function refuse(why: string, retryAfterSeconds?: number): never {
    if (minor < CAUSES_SINCE) throw new Failure(429, VIOLATION, '');
    const causes = [{ reason: 'DisruptionBudget', message: `The disruption budget ${metadata.name} ${why}` }];
    throw new Failure(429, VIOLATION, undefined, { causes, retryAfterSeconds });
  }
  if (status.observedGeneration !== metadata.generation)
    refuse('is still being processed by the server.', 10);
  if (status.disruptionsAllowed === 0)
    refuse(`needs ${status.desiredHealthy} healthy pods and has ${status.currentHealthy} currently`);
}

function spend({ world }: Request, budget: Budget, pod: Pod): void {
  const disruptionsAllowed = budget.status.disruptionsAllowed - 1;
  const disruptedPods = { [pod.metadata.name]: timestamp(world.store.now()) };
  world.store.budgets.update(budget, { status: { disruptionsAllowed, disruptedPods } });
}

export function evict(request: Request): Reply {
  const { deleteOptions = {} } = evictionOf(request);
  // A webhook sees the Eviction, which has none of the pod's labels.
  admit(request, {
    resource: 'pods/eviction',
    metadata: { name: request.name ?? '', namespace: request.namespace },
  });
  const pod = existing(request) as Pod;
  const isReal = !isDryRun(request, deleteOptions);
  const budget = payingBudget(request, pod);
  if (budget) checkBudget(request, budget);
  // The budget is spent first, so an eviction that fails its precondition still uses it up.
  if (budget && isReal) spend(request, budget, pod);
  checkPreconditions(request, pod, deleteOptions);
  if (isReal && !isTerminating(pod)) request.ledger.recordEviction(pod);
  if (isReal) deletePod(request.world.store, pod, deleteOptions.gracePeriodSeconds);
  const code = request.minor < CAUSES_SINCE ? 200 : 201;
  return { status: code, body: { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', code } };
}
