import { type BootRecord, caHashOf, type ClusterFacts, storageUrlOf } from '../boot/kubeadm/record.ts';
import { unique } from '../core/collections.ts';
import { pathOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import { SerialConsole } from '../gce/serial.ts';
import type { InstanceTemplate, TemplateBody } from '../gce/types.ts';
import { vmBucket } from '../session/bucket.ts';
import { backendGroup, balancerAddress } from './balancer.ts';
import { wantGroup } from './groups.ts';
import { masterBody, publicAddress, type Seat } from './masters.ts';
import { bootRecordOf } from '../cluster/masters.ts';
import type { CreatePlan } from './plan.ts';
import type { RolePlan } from './roles.ts';
import { type Rendering, templateFor } from './templates.ts';
import type { Session } from '../session/session.ts';
import type { NamedTemplate } from '../machine/template.ts';
import { together } from '../core/together.ts';
import { make, makeAll, repair } from './make.ts';
import { provideSecrets } from './secrets.ts';

/** A cluster whose resources are all there, and whose VMs may still be booting. */
export interface Built {
  plan: CreatePlan;
  record: BootRecord;
  nodeTemplates: TemplateBody[];
  /** Those of restarted VMs, past the boot that failed. */
  consoles: Map<string, SerialConsole>;
}

export type Sources = Pick<Rendering, 'checksums' | 'userMetadata'>;
type IpOf = (path: string) => string;

/** Makes what the plan found missing. With nothing missing, it writes nothing. */
export async function build(session: Session, plan: CreatePlan, sources: Sources): Promise<Built> {
  await together([makeAll(session, plan.missing.foundation), provideSecrets(session, plan)]);

  const ipOf = await readAddresses(session, plan);
  const facts = plan.live?.record ?? (await factsOf(session, plan, ipOf));
  const rendering = { ...sources, version: plan.version, facts };
  const draft = (role: RolePlan) => templateFor(session.spec, role, plan.site.inventory, rendering);
  const drafts = await Promise.all([plan.masters, ...plan.pools].map(draft));
  const [master, ...nodes] = (await together(drafts.map((one) => makeTemplate(session, one)))) as [
    NamedTemplate,
    ...NamedTemplate[],
  ];

  // Masters first: once one exists, the cluster's version is settled for any rerun.
  await together(plan.seats.map((seat) => makeMaster(session, plan, seat, master.body, ipOf)));
  const groups = plan.pools.flatMap((pool, index) =>
    pool.groups
      .filter(({ live }) => !live)
      .map((group) => wantGroup(session.spec, group, nodes[index]?.path ?? '')),
  );
  const consoles = await skipFailedBoots(session, plan);
  await together([makeAll(session, groups), ...plan.repairs.map((one) => repair(session, one))]);
  const record = bootRecordOf(master.body.properties) as BootRecord;
  return { plan, record, nodeTemplates: nodes.map(({ body }) => body), consoles };
}

async function readAddresses({ compute }: Session, { foundation, site }: CreatePlan): Promise<IpOf> {
  const paths = foundation.map(({ path }) => path).filter((path) => path.includes('/addresses/'));
  const read = async (path: string) => site.inventory.find<Address>(path) ?? compute.get<Address>(path);
  const addresses = await Promise.all(paths.map(read));
  return (path) => addresses.find(({ selfLink }) => pathOf(selfLink) === path)?.address ?? '';
}

async function factsOf(session: Session, { layout, seats }: CreatePlan, ipOf: IpOf): Promise<ClusterFacts> {
  const { spec, env } = session;
  const bucket = vmBucket(session);
  const addresses = seats.map(({ internal }) => ipOf(internal));
  const endpoint = seats.length === 1 ? (addresses[0] ?? '') : ipOf(balancerAddress(spec));
  const externals = layout.isPrivate
    ? []
    : [publicAddress(spec), ...seats.flatMap(({ external }) => external ?? [])];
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

async function makeTemplate(session: Session, template: NamedTemplate): Promise<NamedTemplate> {
  if (template.exists) return template;
  await make(session, template.path, template.body);
  // If an earlier run's request won, its join token is the one.
  const { name, properties } = await session.compute.get<InstanceTemplate>(template.path);
  return { ...template, body: { name, properties } };
}

async function makeMaster(
  session: Session,
  { missing }: CreatePlan,
  seat: Seat,
  template: TemplateBody,
  ipOf: IpOf,
): Promise<void> {
  const { spec, compute } = session;
  if (missing.masters.includes(seat)) await make(session, seat.vm, masterBody(spec, seat, template, ipOf));
  if (!missing.backends.includes(seat)) return;
  await compute.act(backendGroup(spec, seat.zone), 'addInstances', {
    body: { instances: [{ instance: seat.vm }] },
  });
}

async function skipFailedBoots(
  { compute }: Session,
  { repairs }: CreatePlan,
): Promise<Map<string, SerialConsole>> {
  const restarted = repairs.filter(({ method }) => method === 'reset');
  const consoles = new Map(restarted.map(({ path }) => [path, new SerialConsole(compute, path)]));
  await Promise.all([...consoles.values()].map((serial) => serial.skip()));
  return consoles;
}
