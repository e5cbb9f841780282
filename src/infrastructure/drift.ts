import type { Spec } from '../config/spec.ts';
import { pick } from '../core/collections.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { PROTECTION_LABEL } from './masters.ts';
import { locate, nameOf, pathOf } from '../gce/paths.ts';
import type { Resource } from '../gce/types.ts';
import { RESTORE_LABEL } from '../machine/body.ts';
import type { Inventory } from './inventory.ts';
import { natName } from './network.ts';
import type { Repair, Wanted } from './wanted.ts';

// Where a resource that kuberoll made is no longer as it would make it.

interface Live extends Resource {
  labels?: Record<string, string>;
  labelFingerprint?: string;
  fingerprint?: string;
  backends?: { group: string }[];
}

type Fields = Record<string, unknown>;

/** The fields of a firewall rule that decide whom it lets in, each with the value that says nothing. */
const FIREWALL_FIELDS: Fields = {
  sourceRanges: [],
  sourceTags: [],
  sourceServiceAccounts: [],
  destinationRanges: [],
  targetTags: [],
  targetServiceAccounts: [],
  allowed: [],
  disabled: false,
};

function shown(value: unknown): string {
  if (!Array.isArray(value)) return String(value);
  const items = (value as (string | { IPProtocol: string; ports?: string[] })[]).flatMap((item) =>
    typeof item === 'string'
      ? item
      : (item.ports?.map((port) => `${item.IPProtocol}:${port}`) ?? item.IPProtocol),
  );
  return items.sort().join(' ') || 'none';
}

function ofFirewall({ path, body }: Wanted, live: Live): Repair | undefined {
  const [has, needs] = [live, body].map((rule): Fields => ({ ...FIREWALL_FIELDS, ...rule })) as [
    Fields,
    Fields,
  ];
  const fields = Object.keys(FIREWALL_FIELDS).filter((field) => shown(has[field]) !== shown(needs[field]));
  if (fields.length === 0) return undefined;
  const what = fields.map((field) => `${field}: ${shown(has[field])} → ${shown(needs[field])}`).join('; ');
  return { path, what, method: 'patch', body: pick(needs, (field) => fields.includes(field)) };
}

/** A backend that somebody added stays. */
function ofBackendService({ path, body }: Wanted, { backends = [], fingerprint }: Live): Repair | undefined {
  const lacking = (body as Live).backends?.filter(
    ({ group }) => !backends.some((one) => pathOf(one.group) === group),
  );
  if (!lacking?.length) return undefined;
  const what = `add the masters in ${lacking.map(({ group }) => locate(group).zone).join(' and ')}`;
  return { path, what, method: 'patch', body: { backends: [...backends, ...lacking], fingerprint } };
}

function relabel(path: string, live: Live, labels: Record<string, string>): Repair | undefined {
  const { labels: has = {}, labelFingerprint } = live;
  const keys = Object.keys({ ...has, ...labels }).filter((key) => has[key] !== labels[key]);
  if (keys.length === 0) return undefined;
  const describe = (key: string) =>
    key === PROTECTION_LABEL
      ? `turn deletionProtection ${key in labels ? 'on' : 'off'}`
      : key in labels
        ? `label ${key}=${labels[key]}`
        : `remove label ${key}`;
  return {
    path,
    what: keys.map(describe).join(', '),
    method: 'setLabels',
    params: { resource: nameOf(path) },
    body: { labels, labelFingerprint },
  };
}

const ofDisk = ({ path, body }: Wanted, live: Live) =>
  relabel(path, live, {
    ...pick(live.labels ?? {}, (key) => key === RESTORE_LABEL || key.startsWith('goog-')),
    ...(body as Live).labels,
  });

const REPAIRS: Record<string, typeof ofDisk> = {
  firewalls: ofFirewall,
  backendServices: ofBackendService,
  disks: ofDisk,
};

export function planDrift(spec: Spec, foundation: Wanted[], inventory: Inventory): Repair[] {
  const changed = foundation.flatMap((wanted) => {
    const live = inventory.find(wanted.path);
    return (live && isOwnedBy(spec, live) && REPAIRS[locate(wanted.path).collection]?.(wanted, live)) || [];
  });
  const unwanted = inventory
    .all('routers')
    .filter(
      (router) => spec.network.nat === false && isOwnedBy(spec, router) && router.name === natName(spec),
    )
    .map(({ selfLink }): Repair => ({ path: pathOf(selfLink), what: 'delete it', method: 'delete' }));
  return [...changed, ...unwanted];
}

/** `up` turns `deletionProtection` on, and never off. */
export function planProtection(spec: Spec, disks: string[], inventory: Inventory): Repair[] {
  return disks.flatMap((path) => {
    const live = inventory.find<Live>(path);
    const isDue = spec.deletionProtection && live && isOwnedBy(spec, live);
    return (isDue && relabel(path, live, { ...live.labels, [PROTECTION_LABEL]: 'true' })) || [];
  });
}
