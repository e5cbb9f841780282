import { ApiError } from '../google/errors.ts';
import { nameOf, projectOf } from './links.ts';
import type { Compute } from './state.ts';
import type { Disk, Properties } from './types.ts';

// Organization policies hold for what is created, and leave alone what is there.

function violation({ project }: Compute, constraint: string, detail: string): ApiError {
  const message = `Constraint constraints/${constraint} violated for project ${project.number}. ${detail}`;
  return new ApiError(412, 'conditionNotMet', message);
}

export function checkExternalAddress(compute: Compute, link: string): void {
  if (compute.project.constraints.externalAddresses !== false) return;
  const detail = `Add instance ${nameOf(link)} to the constraint to use external IP with it.`;
  throw violation(compute, 'compute.vmExternalIpAccess', detail);
}

export function checkVmConstraints(compute: Compute, link: string, vm: Properties): void {
  const { requireShieldedVm } = compute.project.constraints;
  if (vm.networkInterfaces?.some(({ accessConfigs }) => accessConfigs)) checkExternalAddress(compute, link);
  if (requireShieldedVm && !vm.shieldedInstanceConfig?.enableSecureBoot) {
    const detail = "Secure Boot is not enabled in the 'shielded_instance_config' field.";
    throw violation(compute, 'compute.requireShieldedVm', detail);
  }
}

export function checkDiskConstraints(
  compute: Compute,
  { diskEncryptionKey, sourceImage }: Partial<Disk>,
): void {
  const { requireCmek, trustedImageProjects } = compute.project.constraints;
  if (requireCmek && !diskEncryptionKey)
    throw violation(compute, 'gcp.restrictNonCmekServices', 'The disk needs a customer-managed key.');
  if (sourceImage && trustedImageProjects?.includes(projectOf(sourceImage)) === false) {
    const detail = `Use of images from project ${projectOf(sourceImage)} is prohibited.`;
    throw violation(compute, 'compute.trustedImageProjects', detail);
  }
}
