import { mergePatch, unlessEmpty } from '../google/api.ts';
import { badRequest, invalid } from '../google/errors.ts';
import { contains, parseRange, rangeOf } from './ranges.ts';
import { checkName } from './rules.ts';
import type { Collection, Request } from './state.ts';
import type { Store } from './store.ts';
import type { Firewall, Given, Instance } from './types.ts';

const PROTOCOL = /^(tcp|udp|icmp|esp|ah|sctp|ipip|all|\d+)$/;

function checked(store: Store, given: Given<Firewall>) {
  const [allowed, denied] = [unlessEmpty(given.allowed), unlessEmpty(given.denied)];
  if (!allowed === !denied) throw badRequest("Exactly one of 'allowed' and 'denied' must be specified.");
  for (const { IPProtocol = '', ports = [] } of allowed ?? denied ?? []) {
    if (!PROTOCOL.test(IPProtocol))
      throw invalid('resource.allowed.IPProtocol', IPProtocol, 'Unknown protocol.');
    const wrong = ports.find(
      (port) => !/^(tcp|udp|sctp)$/.test(IPProtocol) || !/^\d{1,5}(-\d{1,5})?$/.test(port),
    );
    if (wrong) throw invalid('resource.allowed.ports', wrong, 'Must be a port or range of TCP, UDP or SCTP.');
  }
  const malformed = given.sourceRanges?.find((range) => !range.includes(':') && !parseRange(range));
  if (malformed) throw invalid('resource.sourceRanges', malformed, 'Must be a CIDR address range.');
  const tags = [...(given.sourceTags ?? []), ...(given.targetTags ?? [])];
  for (const tag of tags) checkName(tag, 'resource.targetTags');
  if (tags.length > 0 && (given.sourceServiceAccounts ?? given.targetServiceAccounts)) {
    throw badRequest('A firewall rule cannot use both tags and service accounts.');
  }
  const { direction = 'INGRESS', priority = 1000, disabled = false } = given;
  const hasSource = [given.sourceRanges, given.sourceTags, given.sourceServiceAccounts].some(
    (list) => list?.length,
  );
  const sourceRanges =
    direction === 'INGRESS' && !hasSource ? ['0.0.0.0/0'] : unlessEmpty(given.sourceRanges);
  const network = store.follow(
    'networks',
    given.network ?? 'global/networks/default',
    'resource.network',
  ).selfLink;
  return { ...given, network, direction, priority, disabled, allowed, denied, sourceRanges };
}

/** A VM of the same network, or a range of addresses. With none, any public address that some rule allows. */
type Source = Instance | string | undefined;

/** Whether a TCP connection gets in. */
export function admits(store: Store, instance: Instance, port: number, source?: Source): boolean {
  const [first] = store
    .all('firewalls')
    .filter((rule) => targets(rule, instance) && covers(rule, port) && isFrom(rule, source))
    .sort((a, b) => a.priority - b.priority || (a.denied ? -1 : 1));
  return first?.allowed !== undefined;
}

function isFrom(rule: Firewall, source: Source): boolean {
  const { sourceRanges = [], sourceTags = [], sourceServiceAccounts = [], denied } = rule;
  if (!source) return sourceRanges.some((range) => (denied ? range === '0.0.0.0/0' : !isPrivate(range)));
  if (typeof source === 'string')
    return sourceRanges.some((range) => contains(rangeOf(range), rangeOf(source)));
  return (
    isNamed(source, [...sourceTags, ...sourceServiceAccounts]) ||
    isFrom(rule, source.networkInterfaces[0]?.networkIP)
  );
}

/** By one of its tags, or by its service account. */
function isNamed({ tags, serviceAccounts }: Instance, names: string[]): boolean {
  return names.some((name) => tags?.items?.includes(name) === true || serviceAccounts?.[0]?.email === name);
}

function isPrivate(range: string): boolean {
  return ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'].some((block) =>
    contains(rangeOf(block), rangeOf(range)),
  );
}

function targets(rule: Firewall, instance: Instance): boolean {
  const isInForce = !rule.disabled && rule.direction === 'INGRESS';
  const wanted = rule.targetTags ?? rule.targetServiceAccounts;
  return (
    isInForce &&
    rule.network === instance.networkInterfaces[0]?.network &&
    (!wanted || isNamed(instance, wanted))
  );
}

function covers({ allowed, denied }: Firewall, port: number): boolean {
  const includes = (range: string) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return first <= port && port <= last;
  };
  return (allowed ?? denied ?? []).some(
    ({ IPProtocol = '', ports }) =>
      ['tcp', '6', 'all'].includes(IPProtocol) && (!ports || ports.some(includes)),
  );
}

export const firewalls = {
  insert: ({ compute: { store }, scope, body }) => void store.add('firewalls', scope, checked(store, body)),
  uses: ({ network }) => [network],
  changes: {
    Patch({ compute, body }: Request<Partial<Firewall>>, firewall) {
      Object.assign(firewall, checked(compute.store, mergePatch(firewall, body)));
    },
  },
} satisfies Collection<Firewall>;
