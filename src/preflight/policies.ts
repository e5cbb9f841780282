import { groupBy, unique, when } from '../core/collections.ts';
import { KuberollError, orFailure } from '../core/errors.ts';
import { error } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { forbids, remedyForConstraint } from '../gce/constraints.ts';
import { locate } from '../gce/paths.ts';
import { attachedBootDisk, bootDiskOf } from '../gce/types.ts';
import { imagePath } from '../machine/image.ts';
import { type Check, findEach, type NewMachines } from './impact.ts';

/** Something of a VM's that a constraint could forbid. */
interface Trait {
  constraint: string;
  /** As a list constraint would name it. */
  value?: string;
  /** Follows "VMs". */
  what: string;
}

function traitsOf({ properties: vm }: NewMachines, project: string): Trait[] {
  const image = bootDiskOf(vm)?.sourceImage;
  const publisher = image ? locate(imagePath(image, project)).project : project;
  return [
    ...when(
      vm.networkInterfaces?.some(({ accessConfigs }) => accessConfigs?.length),
      { constraint: 'compute.vmExternalIpAccess', what: 'with an external address' },
    ),
    ...when(!vm.shieldedInstanceConfig?.enableSecureBoot, {
      constraint: 'compute.requireShieldedVm',
      what: 'without Secure Boot',
    }),
    ...when(!attachedBootDisk(vm)?.diskEncryptionKey, {
      constraint: 'gcp.restrictNonCmekServices',
      value: 'compute.googleapis.com',
      what: 'whose disks have no customer-managed key',
    }),
    ...when(publisher !== project, {
      constraint: 'compute.trustedImageProjects',
      value: `projects/${publisher}`,
      what: `with an image from ${publisher}`,
    }),
    ...when(vm.canIpForward, { constraint: 'compute.vmCanIpForward', what: 'that forward IP packets' }),
  ];
}

/** A policy leaves running VMs alone, so one that came later shows only when a deleted VM cannot be made again. */
export const checkOrgPolicies: Check = ({ creates }, { projects, spec }) => {
  const traits = creates
    .filter(({ count }) => count > 0)
    .flatMap((machines) =>
      traitsOf(machines, spec.project).map((trait) => ({ ...trait, name: machines.name })),
    );
  return findEach([...groupBy(traits, ({ constraint }) => constraint)], async ([constraint, some]) => {
    // Few roles may read policies. Without one, Compute Engine's own refusal gets the same remedy.
    const policy = await orFailure(projects.orgPolicy(spec.project, constraint));
    if (policy instanceof KuberollError) return [];
    const broken = some.filter(({ value }) => forbids(policy, value));
    const [what, names] = [
      listed(unique(broken.map((one) => one.what))),
      unique(broken.map(({ name }) => name)),
    ];
    const message = `The organization policy ${constraint} forbids new VMs ${what}: ${listed(names)}.`;
    return when(broken.length > 0, error('policy', message, remedyForConstraint(constraint)));
  });
};
