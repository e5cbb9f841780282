import { KuberollError } from '../core/errors.ts';
import { error, type Finding } from '../core/findings.ts';
import { templateOf } from '../gce/groups.ts';
import { pathOf } from '../gce/paths.ts';
import type { Image, InstanceProperties, InstanceTemplate } from '../gce/types.ts';
import { setName, type Subject } from '../machine/user-metadata.ts';
import type { Session } from '../session/session.ts';
import { findImage, mismatch } from '../machine/image.ts';
import { type GroupPlan, planGroups } from './groups.ts';
import type { Layout } from './layout.ts';
import type { Live } from './live.ts';
import { machineProperties, wantedImage } from './machines.ts';
import type { Site } from './observe.ts';

/** The masters, or one pool. */
export interface RolePlan {
  subject: Subject;
  /** The template that its VMs run. Absent if it has none yet. */
  running?: InstanceTemplate;
  /** Of that template, or of the one to make, which gets its metadata once the addresses are known. */
  properties: InstanceProperties;
  groups: GroupPlan[];
  findings: Finding[];
}

export async function planRole(
  session: Session,
  site: Site,
  layout: Layout,
  subject: Subject,
  live?: Live,
): Promise<RolePlan> {
  const { spec, compute } = session;
  const { inventory, stored } = site;
  const groups = subject.pool ? planGroups(spec, subject.pool, inventory, stored?.phase === 'ready') : [];
  const group = groups.find((one) => one.live)?.live;
  const running = subject.pool
    ? group && inventory.find<InstanceTemplate>(templateOf(group))
    : live?.template;
  if (running) return { subject, running, properties: running.properties, groups, findings: [] };

  const wanted = wantedImage(spec, subject);
  const image = await findImage(compute, wanted).catch((thrown: unknown) => {
    if (thrown instanceof KuberollError && thrown.code === 'image') return thrown;
    throw thrown;
  });
  // The image itself, not its family, so that a VM repaired months later is like the others.
  const source = image instanceof KuberollError ? wanted : pathOf(image.selfLink);
  const properties = machineProperties(spec, layout, subject, source);
  const problem = image instanceof KuberollError ? image.message : unfit(image, properties);
  const remedy = `Set the \`image\` of ${setName(subject)} to Ubuntu 22.04 or Debian 12 or later, for its machine type.`;
  return { subject, properties, groups, findings: problem ? [error('image', problem, remedy)] : [] };
}

function unfit(image: Image, { machineType }: InstanceProperties): string | undefined {
  const isSealed = /^(cos|gci|container-vm|coreos)-/.test(image.name);
  return isSealed
    ? `The boot scripts cannot install a kubelet on ${image.name}.`
    : mismatch(image, machineType);
}
