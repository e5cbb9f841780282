import { addonsOf, withAddons } from '../boot/addons.ts';
import { bootOf } from '../boot/boot.ts';
import { caHashOf, type ClusterFacts, storageUrlOf } from '../boot/new-cluster.ts';
import type { ComponentPlan, Rendered } from '../components/plan.ts';
import { grantRoles } from '../components/roles.ts';
import { when } from '../core/collections.ts';
import { together } from '../core/together.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { onceFree } from '../gce/busy.ts';
import { inGlobal, pathOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import type { TemplateBody } from '../gce/types.ts';
import { BootLog } from '../machine/await-boot.ts';
import { withEntries } from '../machine/draft.ts';
import { createVm, joinGroups } from '../machine/vm.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { LockedRun, Session } from '../session/session.ts';
import { backendGroup } from './balancer.ts';
import { endpointsOf, type IpOf } from './endpoints.ts';
import type { Machines } from './fleet.ts';
import { wantGroup } from './groups.ts';
import { forgetLoneMaster, handOver, makeFoundation } from './growth.ts';
import { makeAll, repair } from './make.ts';
import { masterBody, type MasterSlot } from './masters.ts';
import type { CreatePlan } from './plan.ts';
import type { RolePlan } from './roles.ts';
import { provideTemplate, type Rendering } from './templates.ts';

/** A cluster whose resources are all there, and whose VMs may still be booting. */
export interface Built {
  plan: CreatePlan;
  components?: Rendered[];
  master: TemplateBody;
  nodes: TemplateBody[];
  /** Those of restarted VMs, past the boot that failed. */
  logs: BootLog[];
}

export function machinesOf({ plan, nodes, logs, components }: Built): Machines {
  return {
    masters: plan.slots.map(({ vm }) => vm),
    groups: plan.pools.flatMap(({ groups }) => groups.map(({ path }) => path)),
    templates: nodes,
    logs,
    components,
    restarted: when(
      plan.existing.phase === 'ready',
      ...[...plan.missing.masters, ...logs].map(({ vm }) => vm),
    ),
  };
}

export type Sources = Pick<Rendering, 'checksums' | 'userMetadata'> & { components?: ComponentPlan };

/** For a plan that found nothing missing. */
export const asBuilt = (plan: CreatePlan, { components }: Sources): Built => ({
  plan,
  master: plan.masters.running as TemplateBody,
  nodes: plan.pools.flatMap(({ running }) => running ?? []),
  logs: [],
  components: components?.wanted,
});

/** Makes what the plan found missing. `beforeGroups` is given the nodes' templates. */
export async function build(
  session: LockedRun,
  plan: CreatePlan,
  sources: Sources,
  beforeGroups?: (templates: TemplateBody[]) => Promise<void>,
): Promise<Built> {
  await makeFoundation(session, plan);
  // Before the VMs, since a grant takes minutes to work.
  if (sources.components) await grantRoles(session, sources.components.roles);
  const ipOf = await readAddresses(session, plan);
  await forgetLoneMaster(session, plan);
  await handOver(session, plan, ipOf);
  const facts = plan.live?.record ?? (await factsOf(session, plan, ipOf));
  const rendering = { ...sources, version: plan.version, facts };
  const provide = (role: RolePlan) => provideTemplate(session, role, rendering);
  const [master, ...nodes] = (await together([plan.masters, ...plan.pools].map(provide))) as [
    TemplateBody,
    ...TemplateBody[],
  ];

  // Masters first: once one exists, the cluster's version is settled for any rerun.
  const current = await withCurrentAddons(session, plan, master, rendering);
  await together(plan.slots.map((slot) => makeMaster(session, plan, slot, current, ipOf)));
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
  await beforeGroups?.(nodes);
  await together([makeAll(session, groups), ...plan.repairs.map((one) => repair(session, one))]);
  return { plan, master, nodes, logs, components: sources.components?.wanted };
}

/** Add-ons may have been applied since the template was made. The other masters have those, or else the file. */
async function withCurrentAddons(
  { spec }: Session,
  { existing, masters, missing }: CreatePlan,
  template: TemplateBody,
  { userMetadata, version }: Rendering,
): Promise<TemplateBody> {
  const [survivor] = existing.masters;
  if (!masters.running || missing.masters.length === 0 || !(survivor ?? spec.file)) return template;
  const { entries } = fitMetadata('master', await userMetadata(masters.subject, version), spec.limit);
  const addons = addonsOf(survivor ?? withEntries(template.properties, entries));
  return { ...template, properties: withAddons(template.properties, addons) };
}

async function readAddresses({ compute }: Session, { foundation, existing }: CreatePlan): Promise<IpOf> {
  const paths = foundation.map(({ path }) => path).filter((path) => path.includes('/addresses/'));
  const read = async (path: string) => existing.inventory.find<Address>(path) ?? compute.get<Address>(path);
  const addresses = await Promise.all(paths.map(read));
  return (path) => addresses.find(({ selfLink }) => pathOf(selfLink) === path)?.address ?? '';
}

async function factsOf(session: Session, { layout }: CreatePlan, ipOf: IpOf): Promise<ClusterFacts> {
  const { spec, env } = session;
  const bucket = session.bucket();
  const { endpoint, addresses, names } = endpointsOf(spec, layout, ipOf);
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
