import { bootOf } from '../boot/boot.ts';
import { caHashOf, type ClusterFacts, storageUrlOf } from '../boot/new-cluster.ts';
import { unique } from '../core/collections.ts';
import { together } from '../core/together.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { onceFree } from '../gce/busy.ts';
import { inGlobal, pathOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import type { TemplateBody } from '../gce/types.ts';
import { BootLog } from '../machine/await-boot.ts';
import { createVm, joinGroups } from '../machine/vm.ts';
import type { Session } from '../session/session.ts';
import { backendGroup, balancerAddress } from './balancer.ts';
import { wantGroup } from './groups.ts';
import { makeAll, repair } from './make.ts';
import { masterBody, publicAddress, type MasterSlot } from './masters.ts';
import type { CreatePlan } from './plan.ts';
import type { RolePlan } from './roles.ts';
import { provideSecrets } from './secrets.ts';
import { provideTemplate, type Rendering } from './templates.ts';

/** A cluster whose resources are all there, and whose VMs may still be booting. */
export interface Built {
  plan: CreatePlan;
  master: TemplateBody;
  nodes: TemplateBody[];
  /** Those of restarted VMs, past the boot that failed. */
  logs: BootLog[];
}

export type Sources = Pick<Rendering, 'checksums' | 'userMetadata'>;
type IpOf = (path: string) => string;

/** Makes what the plan found missing. With nothing missing, it writes nothing. */
export async function build(session: Session, plan: CreatePlan, sources: Sources): Promise<Built> {
  await together([makeAll(session, plan.missing.foundation), provideSecrets(session, plan)]);

  const ipOf = await readAddresses(session, plan);
  const facts = plan.live?.record ?? (await factsOf(session, plan, ipOf));
  const rendering = { ...sources, version: plan.version, facts };
  const provide = (role: RolePlan) => provideTemplate(session, role, rendering);
  const [master, ...nodes] = (await together([plan.masters, ...plan.pools].map(provide))) as [
    TemplateBody,
    ...TemplateBody[],
  ];

  // Masters first: once one exists, the cluster's version is settled for any rerun.
  await together(plan.slots.map((slot) => makeMaster(session, plan, slot, master, ipOf)));
  const pathOfTemplate = (index: number) =>
    inGlobal(session.spec.project, 'instanceTemplates', nodes[index]?.name ?? '');
  const groups = plan.pools.flatMap((pool, index) =>
    pool.groups
      .filter(({ live }) => !live)
      .map((group) => wantGroup(session.spec, group, pathOfTemplate(index))),
  );
  const logs = plan.repairs
    .filter(({ method }) => method === 'reset')
    .map(({ path }) => new BootLog(session, path, bootOf(master.properties)));
  await Promise.all(logs.map((log) => log.skip()));
  await together([makeAll(session, groups), ...plan.repairs.map((one) => repair(session, one))]);
  return { plan, master, nodes, logs };
}

async function readAddresses({ compute }: Session, { foundation, existing }: CreatePlan): Promise<IpOf> {
  const paths = foundation.map(({ path }) => path).filter((path) => path.includes('/addresses/'));
  const read = async (path: string) => existing.inventory.find<Address>(path) ?? compute.get<Address>(path);
  const addresses = await Promise.all(paths.map(read));
  return (path) => addresses.find(({ selfLink }) => pathOf(selfLink) === path)?.address ?? '';
}

async function factsOf(session: Session, { layout, slots }: CreatePlan, ipOf: IpOf): Promise<ClusterFacts> {
  const { spec, env } = session;
  const bucket = session.bucket();
  const addresses = slots.map(({ internal }) => ipOf(internal));
  const endpoint = slots.length === 1 ? (addresses[0] ?? '') : ipOf(balancerAddress(spec));
  const externals = layout.isPrivate
    ? []
    : [publicAddress(spec), ...slots.flatMap(({ external }) => external ?? [])];
  const names = unique([...externals.map(ipOf), ...(spec.network.apiNames ?? [])]);
  return {
    cluster: spec.name,
    endpoint,
    caHash: caHashOf(String((await bucket.read('pki/ca.crt'))?.data)),
    podRange: layout.podRange,
    bucket: bucket.place.bucket,
    prefix: bucket.place.folder,
    storageUrl: storageUrlOf(env),
    controlPlane: { addresses, names, serviceRange: layout.serviceRange, dnsDomain: layout.dnsDomain },
  };
}

async function makeMaster(
  session: Session,
  { missing }: CreatePlan,
  slot: MasterSlot,
  template: TemplateBody,
  ipOf: IpOf,
): Promise<void> {
  const { spec } = session;
  const create = () =>
    createVm(session, slot.vm, masterBody(spec, slot, template, ipOf), { namesTemplate: false });
  if (missing.masters.includes(slot)) await onceAccountsAreKnown(session, () => onceFree(session, create));
  if (missing.backends.includes(slot))
    await joinGroups(session, { path: slot.vm, groups: [backendGroup(spec, slot.zone)] });
}
