import { createHash } from 'node:crypto';
import { withAddons } from '../boot/addons.ts';
import { bootOf } from '../boot/boot.ts';
import { whyReserved } from '../config/sections/machine-properties.ts';
import { by, omit, when } from '../core/collections.ts';
import { liveMetadata } from '../gce/metadata.ts';
import { pathOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { isPreemptible, localSsdsOf, stopsForMaintenance } from './hardware.ts';

/** Part of a template's name, so it never changes. A template's own secret is left out. */
export function digestOf(properties: InstanceProperties): string {
  const secret = bootOf(properties).secret?.key;
  const metadata = [...liveMetadata(properties)].filter(([key]) => key !== secret).sort(byKey);
  const settings = canonical({ ...properties, metadata: undefined });
  return createHash('sha256')
    .update(JSON.stringify([settings, metadata]))
    .digest('hex');
}

/** Add-ons can be applied to masters that run. */
export const isSameButForAddons = (a: InstanceProperties, b: InstanceProperties) =>
  digestOf(withAddons(a, [])) === digestOf(withAddons(b, []));

/** Of a `properties` key. It is stored in a label, so it never changes. */
export function digestOfFields(fields: Record<string, unknown>): string {
  const content = JSON.stringify([canonical(fields), canonical(fields.resourceManagerTags)]);
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}

const byKey = by<[string, unknown]>(([key]) => key);

function canonical(value: unknown): unknown {
  if (typeof value === 'string') return pathOf(value);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value)
    .filter(([key]) => !['kind', 'fingerprint', 'resourceManagerTags'].includes(key))
    .map(([key, item]): [string, unknown] => [key, canonical(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? entries.sort(byKey) : undefined;
}

/** What Compute Engine fills in, so that it means the same whether it is there or not. */
const DEFAULTS = new RegExp(
  String.raw`=$|(?<!automaticRestart|enableVtpm|enableIntegrityMonitoring)=false$|^scheduling\.(automaticRestart=true|onHostMaintenance=MIGRATE|provisioningModel=STANDARD)$` +
    String.raw`|\.(index=\d+|mode=READ_WRITE|type=PERSISTENT|interface=SCSI|deviceName=(persistent-disk|local-ssd)-\d+)$` +
    String.raw`|^networkInterfaces\..*\.(name=.*|networkTier=PREMIUM|stackType=IPV4_ONLY)$` +
    String.raw`|^shieldedInstanceConfig\.enable(Vtpm|IntegrityMonitoring)=true$`,
);

/** Where the name already vouches for the content, `live` may have further fields, as defaults that we do not know. */
export function makesSameVms(
  live: InstanceProperties,
  wanted: InstanceProperties,
  mayHaveMore: boolean,
): boolean {
  const [has = [], needs = []] = [live, wanted].map(({ metadata, ...settings }) => [
    digestOf({ machineType: '', metadata }),
    ...fieldsOf(canonical(settings)).filter((field) => !DEFAULTS.test(field)),
  ]);
  return needs.every((field) => has.includes(field)) && (mayHaveMore || has.length === needs.length);
}

/** The fields that no setting but `properties` accounts for, by dotted path, without those that are at their defaults. */
export function otherFieldsOf(vm: InstanceProperties): Map<string, string> {
  const derived = [
    ...when(stopsForMaintenance(vm), 'onHostMaintenance'),
    ...when(isPreemptible(vm), 'automaticRestart', 'instanceTerminationAction'),
  ];
  const own = {
    ...omit(vm, 'metadata'),
    scheduling: omit(vm.scheduling ?? {}, ...derived),
    disks: vm.disks?.filter((disk) => !localSsdsOf(vm).includes(disk)),
  };
  const fields = fieldsOf(canonical(own)).filter((field) => !DEFAULTS.test(field) && !whyReserved(field));
  return new Map(
    fields.map((field) => [`properties.${field.replace(/=.*/s, '')}`, field.replace(/.*?=/, '')]),
  );
}

/** Such as `disks.0.boot=true`. */
function fieldsOf(value: unknown, path: string[] = []): string[] {
  if (!Array.isArray(value)) return [`${path.join('.')}=${String(value)}`];
  return (value as [string, unknown][]).flatMap(([key, item]) => fieldsOf(item, [...path, key]));
}
