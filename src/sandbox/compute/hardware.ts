import { unlessEmpty } from '../google/api.ts';
import { badRequest, invalid } from '../google/errors.ts';
import type { Attachment } from './attachments.ts';
import { nameOf, scopeOf } from './links.ts';
import { storedScheduling } from './rules.ts';
import { CPU_PLATFORMS, seriesOf } from './series.ts';
import type { Store } from './store.ts';
import type { AttachedDisk, MachineType, Properties } from './types.ts';

// What a machine type takes. A template is held to none of this: only its VMs are refused.

const isScratch = ({ type }: AttachedDisk) => type === 'SCRATCH';
const diskOf = (attachment?: Attachment) => attachment?.planned ?? attachment?.existing;
const unsupported = (message: string) => badRequest(message, 'unsupportedOperation');

const supports = ([boot]: Attachment[], feature: string) =>
  diskOf(boot)?.guestOsFeatures?.some(({ type }) => type === feature) === true;

export function withBundledSsds(
  { bundledLocalSsds }: MachineType,
  disks: AttachedDisk[] = [],
): AttachedDisk[] {
  const length = disks.some(isScratch) ? 0 : (bundledLocalSsds?.partitionCount ?? 0);
  return [...disks, ...Array.from({ length }, () => ({ type: 'SCRATCH', autoDelete: true }))];
}

/** The GPUs as the instance will show them, those that come with its machine type included. */
export function gpusOf(store: Store, zone: string, type: MachineType, given: Properties) {
  const own = type.accelerators?.map((gpu) => ({
    acceleratorType: `${zone}/acceleratorTypes/${gpu.guestAcceleratorType}`,
    acceleratorCount: gpu.guestAcceleratorCount,
  }));
  const at = 'resource.guestAccelerators';
  const gpus = (given.guestAccelerators ?? []).map(({ acceleratorType, acceleratorCount = 0 }) => {
    const { selfLink, name, maximumCardsPerInstance } = store.follow('acceleratorTypes', acceleratorType, at);
    if (scopeOf(selfLink) !== zone) throw invalid(at, name, 'The accelerator must be in the same zone.');
    if (![1, 2, 4, 8].includes(acceleratorCount) || acceleratorCount > maximumCardsPerInstance)
      throw invalid(at, acceleratorCount, `This is not a valid number of ${name} cards.`);
    const gpu = { acceleratorType: selfLink, acceleratorCount };
    const fits = own
      ? JSON.stringify(own) === JSON.stringify([gpu])
      : /^n1-.* nvidia-tesla/.test(`${type.name} ${name}`);
    if (!fits) throw badRequest(`[${type.name}, ${name}] features are not compatible for creating instance.`);
    if (name === 'nvidia-tesla-v100' && type.guestCpus > 12 * acceleratorCount)
      throw badRequest(
        `Up to ${12 * acceleratorCount} vCPUs are supported with ${acceleratorCount} ${name}.`,
      );
    return gpu;
  });
  if (gpus.length > 1) throw invalid(at, '', 'An instance takes one type of accelerator.');
  return unlessEmpty(gpus) ?? own;
}

export function checkDisk(type: MachineType, attachment: Attachment): void {
  const { diskTypes, isNvme } = seriesOf(type);
  const diskType = nameOf(diskOf(attachment)?.type ?? '');
  if (diskType && !diskTypes.includes(diskType))
    throw unsupported(`${diskType} disk type cannot be used by ${type.name} machine type.`);
  if (isNvme && attachment.given.interface === 'SCSI')
    throw unsupported(`SCSI disks cannot be used by ${type.name} machine type.`);
}

export function checkHardware(type: MachineType, given: Properties, attachments: Attachment[]): void {
  const { architecture = type.architecture } = diskOf(attachments[0]) ?? {};
  if (architecture !== type.architecture) {
    const why = `Boot disk architecture (${architecture}) is not compatible with the machine type's (${type.architecture}).`;
    throw invalid('resource.disks[0]', '', why);
  }
  for (const attachment of attachments) checkDisk(type, attachment);
  checkLocalSsds(type, given.disks?.filter(isScratch).length ?? 0);
  for (const { nicType } of given.networkInterfaces ?? []) {
    if (nicType === 'VIRTIO_NET' && seriesOf(type).isNvme)
      throw unsupported(`VirtioNet cannot be used by ${type.name} machine type.`);
    if ((nicType === 'GVNIC' || seriesOf(type).isNvme) && !supports(attachments, 'GVNIC'))
      throw badRequest('NicType can only be set to GVNIC on instances with the GVNIC guest OS feature.');
  }
  if (given.guestAccelerators && storedScheduling(given).onHostMaintenance === 'MIGRATE')
    throw badRequest('Instances with guest accelerators do not support live migration.');
  checkCpuPlatform(type, given.minCpuPlatform);
  if (
    Object.values(given.shieldedInstanceConfig ?? {}).includes(true) &&
    !supports(attachments, 'UEFI_COMPATIBLE')
  ) {
    const why = 'Shielded VM Config can only be set when using a UEFI-compatible disk.';
    throw invalid('resource.shieldedInstanceConfig', given.shieldedInstanceConfig, why);
  }
}

function checkCpuPlatform(type: MachineType, platform = ''): void {
  if (/^(automatic)?$/i.test(platform)) return;
  if (type.name.startsWith('e2-'))
    throw badRequest(
      `Setting minimum CPU platform is not supported for the selected machine type ${type.name}.`,
    );
  if (!CPU_PLATFORMS.some((name) => name.toLowerCase() === platform.toLowerCase()))
    throw invalid('resource.minCpuPlatform', platform, 'The zone has no such CPU platform.');
}

function checkLocalSsds(type: MachineType, count: number): void {
  const bundled = type.bundledLocalSsds?.partitionCount;
  const allowed = [0, ...(bundled ? [bundled] : (seriesOf(type).localSsds?.(type.guestCpus) ?? []))];
  if (allowed.includes(count)) return;
  throw badRequest(
    `Number of local SSDs for an instance of type ${type.name} should be one of [${allowed.join(', ')}], while [${count}] is requested.`,
  );
}

/** A VM whose image can be a Shielded VM is one, without Secure Boot unless it asks. */
export function shieldingOf({ shieldedInstanceConfig: given }: Properties, attachments: Attachment[]) {
  if (!supports(attachments, 'UEFI_COMPATIBLE')) return {};
  return {
    shieldedInstanceConfig: {
      enableSecureBoot: false,
      enableVtpm: true,
      enableIntegrityMonitoring: true,
      ...given,
    },
    shieldedInstanceIntegrityPolicy: { updateAutoLearnPolicy: true },
  };
}
