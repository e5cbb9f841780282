import { ApiError, badRequest, invalid, required } from '../google/errors.ts';
import { pathOf } from './links.ts';
import { newFingerprint } from './store.ts';
import type { Metadata, Properties } from './types.ts';

// Limits that the API's documentation states in prose, and its descriptors therefore lack.

const NAME = '[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?';
const METADATA_TOTAL = 512 * 1024;

export function checkName(name: string | undefined, field = 'resource.name'): void {
  if (name === undefined) throw required(field);
  if (!new RegExp(`^${NAME}$`).test(name)) throw invalid(field, name, `Must be a match of regex '${NAME}'`);
}

export function checkLabels(labels: Record<string, string> = {}, field = 'resource.labels'): void {
  if (Object.keys(labels).length > 64) throw invalid(field, '', 'At most 64 labels are allowed.');
  for (const [key, value] of Object.entries(labels)) {
    if (!/^[a-z][-_a-z0-9]{0,62}$/.test(key))
      throw invalid(field, '', `Label key '${key}' violates format constraints.`);
    if (!/^[-_a-z0-9]{0,63}$/.test(value))
      throw invalid(field, '', `Label value '${value}' violates format constraints.`);
  }
}

export function checkMetadata({ items = [] }: Metadata, limit: number, at: string): void {
  const seen = new Set<string>();
  let total = 0;
  for (const [index, { key = '', value = '' }] of items.entries()) {
    const field = `${at}.items[${index}]`;
    if (!/^[-\w]{1,127}$/.test(key))
      throw invalid(`${field}.key`, key, "Must be a match of regex '[a-zA-Z0-9-_]{1,127}'");
    if (seen.has(key)) throw invalid(at, '', `Metadata has duplicate key: ${key}`);
    seen.add(key);
    const size = Buffer.byteLength(value);
    if (size > limit) throw tooLarge(`${field}.value`, limit, size);
    total += key.length + size;
  }
  if (total >= METADATA_TOTAL) throw tooLarge(at, METADATA_TOTAL, total);
}

function tooLarge(field: string, limit: number, size: number): ApiError {
  const message = `Value for field '${field}' is too large: maximum size ${limit} character(s); actual size ${size}.`;
  return new ApiError(413, 'fieldSizeTooLarge', message);
}

export function storedMetadata({ items }: Metadata = {}): Metadata {
  return { kind: 'compute#metadata', fingerprint: newFingerprint(), items };
}

export const isPreemptible = ({ scheduling }: Properties) =>
  scheduling?.preemptible === true || scheduling?.provisioningModel === 'SPOT';

export function storedScheduling(properties: Properties): NonNullable<Properties['scheduling']> {
  const preemptible = isPreemptible(properties);
  return {
    preemptible,
    automaticRestart: !preemptible,
    onHostMaintenance: preemptible ? 'TERMINATE' : 'MIGRATE',
    provisioningModel: 'STANDARD',
    ...properties.scheduling,
  };
}

/** The rules that hold for a template and an instance alike. */
export function checkProperties(properties: Properties, at: string): void {
  const { disks = [], networkInterfaces = [], scheduling = {}, serviceAccounts = [], tags } = properties;
  if (!properties.machineType) throw required(`${at}.machineType`);
  if (networkInterfaces.length === 0)
    throw invalid(`${at}.networkInterfaces`, '', 'At least one network interface is required.');
  if (!disks[0]?.boot || disks.slice(1).some(({ boot }) => boot)) {
    throw invalid(`${at}.disks`, '', 'There must be one boot disk, and it must be the first.');
  }
  for (const [index, { source, initializeParams, type, deviceName }] of disks.entries()) {
    const field = `${at}.disks[${index}]`;
    if (source && initializeParams)
      throw invalid(field, '', "Cannot specify both 'source' and 'initializeParams'.");
    if (!source && !initializeParams && type !== 'SCRATCH') throw required(`${field}.source`);
    if (deviceName && disks.findIndex((other) => other.deviceName === deviceName) < index) {
      throw invalid(`${field}.deviceName`, deviceName, 'Device names must be unique.');
    }
  }
  if (
    isPreemptible(properties) &&
    (scheduling.automaticRestart || scheduling.onHostMaintenance === 'MIGRATE')
  ) {
    throw invalid(`${at}.scheduling`, scheduling, 'A preemptible VM can neither restart nor migrate.');
  }
  if (serviceAccounts.length > 1)
    throw badRequest('Only one service account can be attached to an instance.');
  const alias = serviceAccounts[0]?.scopes?.find((scope) => !scope.startsWith('https://'));
  if (alias) throw invalid(`${at}.serviceAccounts[0].scopes`, alias, 'A scope is a URL.');
  tags?.items?.forEach((tag, index) => checkName(tag, `${at}.tags.items[${index}]`));
  checkLabels(properties.labels, `${at}.labels`);
}

export function checkFingerprint(given: string | undefined, current: string | undefined): void {
  if (given === current) return;
  throw new ApiError(412, 'conditionNotMet', 'Supplied fingerprint does not match current fingerprint.');
}

export function inUse(link: string, user: string): ApiError {
  const message = `The resource '${pathOf(link)}' is already being used by '${pathOf(user)}'`;
  return badRequest(message, 'resourceInUseByAnotherResource');
}

export function notReady(link: string): ApiError {
  return badRequest(`The resource '${pathOf(link)}' is not ready`, 'resourceNotReady');
}

/** gcloud writes `True`. */
export const isSet = (query: URLSearchParams, name: string) => query.get(name)?.toLowerCase() === 'true';
