// What a pod and the pods around it require of each other. Each rule gives a test for a node.
import { isActive, isFinished } from '../model/facts.ts';
import type { AffinityTerm, Node, Pod, Spread } from '../model/objects.ts';
import { selects } from '../model/selectors.ts';
import type { Store } from '../model/store.ts';
import { matchesNode, repelling } from './placement.ts';

type Test = (node: Node) => boolean;

const valueOn = (node: Node | undefined, key: string) => node?.metadata.labels?.[key];

const termsOf = ({ spec }: Pod, kind: 'podAffinity' | 'podAntiAffinity') =>
  spec.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

/** Whether a term of `owner` is about `other`. */
function concerns(store: Store, owner: Pod, term: AffinityTerm, { metadata }: Pod): boolean {
  const { namespaces = [], namespaceSelector, labelSelector } = term;
  const isNear =
    namespaces.length === 0 && !namespaceSelector
      ? metadata.namespace === owner.metadata.namespace
      : namespaces.includes(metadata.namespace ?? '') ||
        selects(namespaceSelector, store.labelsOfNamespace(metadata.namespace));
  return isNear && selects(labelSelector, metadata.labels);
}

/** Passes the nodes that share a value of `key` with one of the pods' nodes. */
function beside(store: Store, pods: Pod[], key: string): Test {
  const values = new Set(pods.map(({ spec }) => valueOn(store.nodes.get(spec.nodeName), key)));
  values.delete(undefined);
  return (node) => values.has(valueOn(node, key));
}

const isPlaced = (pod: Pod) => pod.spec.nodeName !== undefined && !isFinished(pod);

/** Anti-affinity works both ways: a pod that runs keeps newcomers away, too. */
function apart(store: Store, pod: Pod): Test {
  const own = termsOf(pod, 'podAntiAffinity').map((term) => {
    const rivals = store.pods.all().filter((other) => isPlaced(other) && concerns(store, pod, term, other));
    return beside(store, rivals, term.topologyKey);
  });
  const theirs = store
    .podsThatRepel()
    .filter(isPlaced)
    .flatMap((other) =>
      termsOf(other, 'podAntiAffinity')
        .filter((term) => concerns(store, other, term, pod))
        .map((term) => beside(store, [other], term.topologyKey)),
    );
  return (node) => ![...own, ...theirs].some((isBeside) => isBeside(node));
}

function together(store: Store, pod: Pod): Test {
  const terms = termsOf(pod, 'podAffinity');
  if (terms.length === 0) return () => true;
  const isFriend = (other: Pod) => terms.every((term) => concerns(store, pod, term, other));
  const friends = store.pods.all().filter((other) => isPlaced(other) && isFriend(other));
  // Replicas that want each other could never start, if the first needed one.
  if (friends.length === 0 && isFriend(pod))
    return (node) => terms.every(({ topologyKey }) => valueOn(node, topologyKey) !== undefined);
  const tests = terms.map(({ topologyKey }) => beside(store, friends, topologyKey));
  return (node) => tests.every((isBeside) => isBeside(node));
}

function evenly(store: Store, pod: Pod, constraint: Spread, all: Spread[]): Test {
  const { topologyKey, labelSelector, matchLabelKeys = [], maxSkew, minDomains = 1 } = constraint;
  const { namespace, labels = {} } = pod.metadata;
  const isCounted = (other: Pod) =>
    other.metadata.namespace === namespace &&
    selects(labelSelector, other.metadata.labels) &&
    matchLabelKeys.every((key) => !(key in labels) || other.metadata.labels?.[key] === labels[key]);
  const takesPart = (node: Node) =>
    all.every((each) => valueOn(node, each.topologyKey) !== undefined) &&
    (constraint.nodeAffinityPolicy === 'Ignore' || matchesNode(pod.spec, node)) &&
    (constraint.nodeTaintsPolicy !== 'Honor' ||
      repelling(pod.spec, node).every(({ effect }) => effect === 'PreferNoSchedule'));
  const totals = new Map<string | undefined, number>();
  for (const node of store.nodes.all().filter(takesPart)) {
    const here = store.podsOn(node.metadata.name).filter((other) => isActive(other) && isCounted(other));
    totals.set(valueOn(node, topologyKey), (totals.get(valueOn(node, topologyKey)) ?? 0) + here.length);
  }
  const fewest = totals.size < minDomains ? 0 : Math.min(...totals.values());
  return (node) => {
    const value = valueOn(node, topologyKey);
    return value !== undefined && (totals.get(value) ?? 0) + Number(isCounted(pod)) <= fewest + maxSkew;
  };
}

function portsFree(store: Store, pod: Pod): Test {
  const portsOf = ({ spec }: Pod) =>
    spec.containers
      .flatMap(({ ports = [] }) => ports)
      .map(
        ({
          containerPort,
          hostPort = spec.hostNetwork ? containerPort : 0,
          protocol = 'TCP',
          hostIP = '0.0.0.0',
        }) => ({
          port: hostPort ? `${hostPort}/${protocol}` : undefined,
          hostIP,
        }),
      )
      .filter(({ port }) => port);
  const wanted = portsOf(pod);
  return ({ metadata }) =>
    wanted.every(({ port, hostIP }) =>
      store
        .podsOn(metadata.name)
        .filter(isPlaced)
        .flatMap(portsOf)
        .every(
          (taken) =>
            taken.port !== port || (taken.hostIP !== hostIP && ![taken.hostIP, hostIP].includes('0.0.0.0')),
        ),
    );
}

export function suitsNeighbours(store: Store, pod: Pod): Test {
  const spread = (pod.spec.topologySpreadConstraints ?? []).filter(
    (each) => each.whenUnsatisfiable === 'DoNotSchedule',
  );
  const tests = [
    portsFree(store, pod),
    apart(store, pod),
    together(store, pod),
    ...spread.map((constraint) => evenly(store, pod, constraint, spread)),
  ];
  return (node) => tests.every((passes) => passes(node));
}
