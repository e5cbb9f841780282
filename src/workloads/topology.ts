import { groupBy, memoize, unique, when } from '../core/collections.ts';
import { selects } from '../kube/selectors.ts';
import type { Labels } from '../kube/types.ts';
import { type Host, matchesSelectors, toleratesTaints } from './host.ts';
import { type PlannedPod, type PodRules, portsClash, type SpreadConstraint, type Term } from './placement.ts';
import type { Workloads } from './workloads.ts';

// The rules between pods, as kube-scheduler's NodePorts, InterPodAffinity and PodTopologySpread plugins apply them.
// A domain is the set of nodes that share a value of a rule's topology key.

/** A reason for which a pod cannot run on some nodes. */
export interface Filter {
  /** Completes "ruled out by …". */
  name: string;
  allows: (host: Host) => boolean;
}

type Counts<Key> = Map<Key, number>;

function count<Key>(counts: Counts<Key>, key: Key, change: number): void {
  const total = (counts.get(key) ?? 0) + change;
  if (total > 0) counts.set(key, total);
  else counts.delete(key);
}

function byDomain(hosts: Counts<Host>, key: string, isCounted = (_: Host) => true): Counts<string> {
  const domains: Counts<string> = new Map();
  for (const [host, pods] of hosts) {
    const domain = host.labels[key];
    if (domain !== undefined && isCounted(host)) count(domains, domain, pods);
  }
  return domains;
}

/** Where the pods are that match all of some terms, and where those are that have these terms as a rule. */
interface Tally {
  terms: Term[];
  matching: Counts<Host>;
  repelling: Counts<Host>;
  attracting: Counts<Host>;
}

/** The nodes that a spread constraint counts, by domain. */
interface Domains {
  key: string;
  includes: (host: Host) => boolean;
  sizes: Counts<string>;
}

export class Topology {
  readonly #hosts = new Set<Host>();
  readonly #domains = new Map<string, Domains>();
  readonly #tally = memoize((json: string): Tally => ({
    terms: JSON.parse(json) as Term[],
    matching: new Map(),
    repelling: new Map(),
    attracting: new Map(),
  }));
  /** Affinity is to pods that match all its terms at once. */
  readonly #talliesOf = memoize(({ affinity, antiAffinity, spread }: PodRules) => ({
    affinity: affinity.length > 0 ? [this.#tally(JSON.stringify(affinity))] : [],
    antiAffinity: antiAffinity.map((term) => this.#tally(JSON.stringify([term]))),
    spread: spread.map((constraint) => this.#tally(JSON.stringify([constraint]))),
  }));
  /** By one label that a pod needs to match them, so that many rules over many pods take linear time. */
  readonly #index: Map<string | undefined, Tally[]>;
  readonly #matchedBy = memoize((namespace: string) =>
    memoize((labels: Labels = {}) =>
      [undefined, ...Object.entries(labels).map((label) => label.join('='))]
        .flatMap((label) => this.#index.get(label) ?? [])
        .filter(({ terms }) => terms.every((term) => this.#matches(term, namespace, labels))),
    ),
  );

  constructor(private readonly workloads: Workloads) {
    const rules = unique(workloads.pods.flatMap((pod) => pod.rules ?? []));
    const tallies = unique(rules.flatMap((each) => Object.values(this.#talliesOf(each)).flat()));
    this.#index = groupBy(tallies, ({ terms }) => neededLabel(terms[0]));
  }

  /** `change` is 1 when a node joins, and -1 when it leaves. */
  countHost(host: Host, change: 1 | -1): void {
    if (change > 0) this.#hosts.add(host);
    else this.#hosts.delete(host);
    for (const { key, includes, sizes } of this.#domains.values())
      if (includes(host)) count(sizes, host.labels[key] ?? '', change);
  }

  countPod(pod: PlannedPod, host: Host, change: 1 | -1): void {
    for (const { matching } of this.#matched(pod)) count(matching, host, change);
    if (!pod.rules) return;
    const { affinity, antiAffinity } = this.#talliesOf(pod.rules);
    for (const { attracting } of affinity) count(attracting, host, change);
    for (const { repelling } of antiAffinity) count(repelling, host, change);
  }

  /** They hold until the next pod or node comes or goes. */
  filtersFor(pod: PlannedPod): Filter[] {
    const ofOthers = this.#matched(pod)
      .filter(({ repelling }) => repelling.size > 0)
      .map(({ terms, repelling }) => keepingFrom(repelling, terms, "other pods' anti-affinity"));
    if (!pod.rules) return ofOthers;
    const { hostPorts, spread } = pod.rules;
    const tallies = this.#talliesOf(pod.rules);
    const isTaken = ({ rules }: PlannedPod) =>
      rules?.hostPorts.some((taken) => hostPorts.some((port) => portsClash(port, taken)));
    const ports: Filter = { name: 'its host port', allows: ({ pods }) => ![...pods].some(isTaken) };
    return [
      ...when(hostPorts.length > 0, ports),
      ...tallies.antiAffinity.map(({ terms, matching }) =>
        keepingFrom(matching, terms, 'its pod anti-affinity'),
      ),
      ...tallies.affinity.map((tally) => this.#affinity(pod, tally)),
      ...tallies.spread.flatMap((tally, at) => (spread[at] ? this.#spread(pod, spread[at], tally) : [])),
      ...ofOthers,
    ];
  }

  /** For each host, how many pods in its domains need this one beside them. The scheduler favours those. */
  attractionFor(pod: PlannedPod): (host: Host) => number {
    const pulls = this.#matched(pod)
      .filter(({ attracting }) => attracting.size > 0)
      .flatMap(({ terms, attracting }) =>
        terms.map(({ topologyKey: key }) => ({ key, domains: byDomain(attracting, key) })),
      );
    return ({ labels }) =>
      pulls.reduce((all, { key, domains }) => all + (domains.get(labels[key] ?? '') ?? 0), 0);
  }

  #matched({ namespace, labels }: PlannedPod): Tally[] {
    return this.#matchedBy(namespace)(labels);
  }

  #matches(
    { labelSelector, namespaces, namespaceSelector }: Term,
    namespace: string,
    labels: Labels,
  ): boolean {
    const isInScope =
      namespaces?.includes(namespace) ||
      (namespaceSelector && selects(namespaceSelector, this.workloads.namespaceLabels(namespace)));
    return Boolean(isInScope && labelSelector && selects(labelSelector, labels));
  }

  #affinity(pod: PlannedPod, tally: Tally): Filter {
    const wanted = tally.terms.map(({ topologyKey: key }) => ({
      key,
      domains: byDomain(tally.matching, key),
    }));
    // The first of a set of pods that want to be together may go anywhere.
    const isFirst = wanted.every(({ domains }) => domains.size === 0) && this.#matched(pod).includes(tally);
    return {
      name: 'its pod affinity',
      allows: ({ labels }) =>
        wanted.every(
          ({ key, domains }) => labels[key] !== undefined && (isFirst || domains.has(labels[key])),
        ),
    };
  }

  /** A cordoned node still counts, so that the one being drained holds the minimum down. */
  #spread(pod: PlannedPod, constraint: SpreadConstraint, tally: Tally): Filter {
    const { maxSkew, minDomains = 1, nodeTaintsPolicy } = constraint;
    const { key, includes, sizes } = this.#domainsOf(pod, constraint);
    const isHonoured = nodeTaintsPolicy === 'Honor';
    const isCounted = (host: Host) => includes(host) && (!isHonoured || host.isOpen);
    const counts = byDomain(tally.matching, key, isCounted);
    const domains = isHonoured ? this.#openDomains(key, isCounted, counts.size + minDomains) : sizes.size;
    const least = domains > counts.size || domains < minDomains ? 0 : Math.min(...counts.values());
    const own = Number(this.#matched(pod).includes(tally));
    return {
      name: 'its topology spread constraint',
      allows: ({ labels }) =>
        labels[key] !== undefined && (counts.get(labels[key]) ?? 0) + own - least <= maxSkew,
    };
  }

  /** Counts no further than `most`. */
  #openDomains(key: string, isCounted: (host: Host) => boolean, most: number): number {
    const seen = new Set<string | undefined>();
    for (const host of this.#hosts) if (isCounted(host) && seen.add(host.labels[key]).size >= most) break;
    return seen.size;
  }

  #domainsOf(pod: PlannedPod, constraint: SpreadConstraint): Domains {
    const { topologyKey: key, nodeAffinityPolicy, nodeTaintsPolicy } = constraint;
    const keys = pod.rules?.spread.map(({ topologyKey }) => topologyKey) ?? [];
    const signature = JSON.stringify([key, keys, nodeAffinityPolicy, nodeTaintsPolicy, pod.placement]);
    const known = this.#domains.get(signature);
    if (known) return known;
    const includes = ({ labels, node }: Host) =>
      keys.every((each) => labels[each] !== undefined) &&
      (nodeAffinityPolicy === 'Ignore' || matchesSelectors(pod, node)) &&
      (nodeTaintsPolicy !== 'Honor' || toleratesTaints(pod, node));
    const domains: Domains = { key, includes, sizes: new Map() };
    for (const host of this.#hosts) if (includes(host)) count(domains.sizes, host.labels[key] ?? '', 1);
    this.#domains.set(signature, domains);
    return domains;
  }
}

function keepingFrom(hosts: Counts<Host>, [term]: Term[], name: string): Filter {
  const key = term?.topologyKey ?? '';
  const taken = byDomain(hosts, key);
  return { name, allows: ({ labels }) => labels[key] === undefined || !taken.has(labels[key]) };
}

/** As `key=value`. */
function neededLabel(term?: Term): string | undefined {
  const { matchLabels = {}, matchExpressions = [] } = term?.labelSelector ?? {};
  const single = matchExpressions.find(({ operator, values }) => operator === 'In' && values?.length === 1);
  return Object.entries(matchLabels)[0]?.join('=') ?? (single && `${single.key}=${single.values?.[0]}`);
}
