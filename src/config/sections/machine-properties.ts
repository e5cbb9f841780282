import { z } from 'zod';
import { isMapping } from '../../core/collections.ts';
import { type FieldFault, readInstanceFields } from '../../gce/instance-fields.ts';

type Fields = Record<string, unknown>;

const BOOT_DISK = String.raw`disks\.0\.initializeParams`;

/** Fields that a key of their own sets, by their dotted paths. */
const KEYED: [field: string, key: string][] = [
  ['machineType', 'machineType'],
  ['metadata', 'metadata'],
  ['labels', 'labels'],
  ['tags', 'tags'],
  ['serviceAccounts', 'serviceAccount'],
  ['guestAccelerators', 'accelerators'],
  [String.raw`scheduling\.preemptible`, 'preemptible'],
  [String.raw`scheduling\.provisioningModel=SPOT`, 'spot'],
  [String.raw`shieldedInstanceConfig\.enableSecureBoot`, 'secureBoot'],
  [String.raw`disks\.0\.diskEncryptionKey`, 'diskKmsKey'],
  [String.raw`${BOOT_DISK}\.source(Image|Snapshot)`, 'image'],
  [String.raw`(disks\.0|${BOOT_DISK})\.diskSizeGb`, 'diskSizeGb'],
  [String.raw`${BOOT_DISK}\.diskType`, 'diskType'],
  [String.raw`${BOOT_DISK}\.labels`, 'labels'],
  [String.raw`disks\.\d+\.type=SCRATCH`, 'localSsds'],
  [String.raw`networkInterfaces\.0\.(network|subnetwork|networkIP|aliasIpRanges|accessConfigs)`, 'network'],
];
const OURS = String.raw`description|disks\.\d+\.boot|disks\.0\.(source|type|autoDelete)`;
// They would be stored in the bucket and shown in plans, and a template does not keep them anyway.
const RAW_KEYS = String.raw`.*\.(rawKey|rsaEncryptedKey)`;
// A master is rebuilt from its VM at each upgrade, which would lose these or attach them twice.
const NOT_OF_MASTERS = String.raw`resourcePolicies|(disks|networkInterfaces)\.[1-9]\d*|${BOOT_DISK}\.(?!provisioned)\w+`;

const startsWith = (pattern: string, field: string) => new RegExp(`^(${pattern})([.=]|$)`).test(field);

/** Why `properties` may not set a field, which is given as `disks.0.boot=true`. */
export function whyReserved(field: string): string | undefined {
  const [, key] = KEYED.find(([pattern]) => startsWith(pattern, field)) ?? [];
  if (key) return `is set by \`${key}\``;
  if (startsWith(RAW_KEYS, field)) return 'is a secret, which an instance template cannot hold';
  return startsWith(OURS, field) ? 'is set by kuberoll' : undefined;
}

function reservedIn(value: unknown, path: FieldFault['path'], isMaster: boolean): FieldFault[] {
  const field = path.join('.') + (typeof value === 'string' ? `=${value}` : '');
  const problem =
    whyReserved(field) ??
    (isMaster && startsWith(NOT_OF_MASTERS, field) ? 'can be set only for a node pool' : undefined);
  if (problem) return [{ path, problem }];
  const entries = Array.isArray(value) ? [...value.entries()] : isMapping(value) ? Object.entries(value) : [];
  return entries.flatMap(([step, item]) => reservedIn(item, [...path, step], isMaster));
}

/** A further disk is found again in a live template by its device name. */
function unnamedDisks({ disks }: Fields): FieldFault[] {
  const advice = 'The first entry of `disks` is the boot disk, and may be `{}`.';
  return (Array.isArray(disks) ? disks : []).flatMap((disk: unknown, index) =>
    index > 0 && isMapping(disk) && !disk.deviceName
      ? { path: ['disks', index], problem: 'needs a deviceName', advice }
      : [],
  );
}

/** Any field of Compute's InstanceProperties that has no key of its own. */
export const instanceProperties = (role: 'master' | 'node') =>
  z.record(z.string(), z.unknown()).transform((given, context): Fields => {
    const { fields, faults } = readInstanceFields(given);
    const all = [...faults, ...reservedIn(fields, [], role === 'master'), ...unnamedDisks(fields)];
    for (const { path, problem, advice, isUnknown } of all) {
      const params = { advice, code: isUnknown ? 'config-unknown-key' : 'config-value' };
      context.addIssue({ code: 'custom', path, message: problem, params });
    }
    return fields;
  });
