import pMap from 'p-map';
import { uniqueBy } from '../../core/collections.ts';
import { unless } from '../../core/errors.ts';
import { isCordonedByOperator } from '../../kube/annotations.ts';
import type { KubeReader } from '../../kube/client.ts';
import { NODES } from '../../kube/nodes.ts';
import { STARTUP_TAINT } from '../../kube/placement.ts';
import { thousandths } from '../../kube/quantity.ts';
import type { Registration } from '../../kube/registration.ts';
import type { Labels, Node, Taint } from '../../kube/types.ts';
import { HOSTNAME, isPassing, zoneIn } from '../../workloads/host.ts';

/** How a roll changes a group's machines. */
export interface MachineChange {
  /** Absent for the user's own boot script, of which nothing is known. */
  before?: Registration;
  after?: Registration;
  machineType: string;
  /** How much larger the new machines are. */
  growth: { cpus: number; memoryMb: number };
  /** Whether a recreated VM gets a new Node, rather than taking over this one. */
  deletesNode: (node: Node) => boolean;
}

/** Labels that the kubelet, the cloud provider or the disk driver gives every Node. */
const AUTOMATIC =
  /^((beta\.)?kubernetes\.io\/(hostname|os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)|node\.kubernetes\.io\/instance-type|topology\.gke\.io\/zone)$/;
/** The field managers of a kubelet, and of the tools with which people label Nodes. */
const KUBELET = /^(kubelet|k3s|rke2)/;
const BY_HAND = /^(kubectl|k9s|oc$|Terraform|HashiCorp|OpenAPI-Generator|Mozilla)/;
const MOST_SAMPLES = 20;

type ManagedFields = { manager?: string; fieldsV1?: { 'f:metadata'?: { 'f:labels'?: object } } }[];

/** Who set each label, by the managed fields of one Node for each set of label keys. */
export async function readLabelManagers(kube: KubeReader, nodes: Node[]): Promise<Map<string, string>> {
  const keysOf = ({ metadata }: Node) =>
    Object.keys(metadata.labels ?? {}).filter((key) => !AUTOMATIC.test(key));
  const samples = uniqueBy(nodes, (node) => keysOf(node).sort().join()).filter(
    (node) => keysOf(node).length > 0,
  );
  const found = await pMap(samples.slice(0, MOST_SAMPLES), ({ metadata }) =>
    unless(
      ['kube-forbidden'],
      kube.find<{ metadata: { managedFields?: ManagedFields } }>(`${NODES}/${metadata.name}`),
    ),
  );
  const entries = found.flatMap((node) => node?.metadata.managedFields ?? []);
  return new Map(
    entries.flatMap(({ manager = '', fieldsV1 }) =>
      Object.keys(fieldsV1?.['f:metadata']?.['f:labels'] ?? {}).map(
        (field) => [field.slice(2), manager] as const,
      ),
    ),
  );
}

const isAmong = (taints: Taint[] | undefined, { key, effect }: Taint) =>
  taints?.some((other) => other.key === key && other.effect === effect) ?? false;

/** The Nodes that a group's new VMs will have. */
export class NewNodes {
  /** The labels of its old Nodes that a new one does not register with, each with the agent that sets it, if one does. */
  readonly unregistered = new Map<string, string | undefined>();
  readonly #taints: Taint[];

  constructor(
    old: Node[],
    private readonly change: MachineChange,
    managers: Map<string, string>,
  ) {
    const { before, after } = change;
    for (const key of new Set(old.flatMap(({ metadata }) => Object.keys(metadata.labels ?? {})))) {
      if (AUTOMATIC.test(key) || after?.labels[key] !== undefined) continue;
      const manager = before?.labels[key] === undefined ? managers.get(key) : undefined;
      // With no record, what all the Nodes of an unknown script have is taken to come from that script.
      const isFromBoot = manager
        ? KUBELET.test(manager)
        : !after && old.every(({ metadata }) => metadata.labels?.[key] !== undefined);
      if (!isFromBoot) this.unregistered.set(key, manager && !BY_HAND.test(manager) ? manager : undefined);
    }
    const isOnAll = (taint: Taint) => old.every(({ spec }) => isAmong(spec?.taints, taint));
    // The old Nodes registered with it too, and something has taken it off them all.
    const isLifted = (taint: Taint) =>
      old.length > 0 &&
      isAmong(before?.taints, taint) &&
      !old.some(({ spec }) => isAmong(spec?.taints, taint));
    this.#taints =
      after?.taints.filter((taint) => !isLifted(taint)) ?? old[0]?.spec?.taints?.filter(isOnAll) ?? [];
  }

  /** A kubelet that finds its Node there leaves the labels and taints as they are. An operator's cordon is passed on. */
  recreated = (old: Node): Node => {
    const { name, labels = {} } = old.metadata;
    const node = this.change.deletesNode(old)
      ? this.added(old, name)
      : this.#node(old, name, labels, old.spec?.taints);
    return { ...node, spec: { ...node.spec, unschedulable: isCordonedByOperator(old) } };
  };

  added = (like: Node, name: string, zone = zoneIn(like.metadata.labels)): Node => {
    const renamed = new Map([
      [like.metadata.name, name],
      [zoneIn(like.metadata.labels), zone],
    ]);
    const kept = Object.entries(like.metadata.labels ?? {})
      .filter(([key]) => !this.unregistered.has(key) || this.unregistered.get(key))
      .map(([key, value]): [string, string] => [key, renamed.get(value) ?? value]);
    const hostname = name === like.metadata.name ? undefined : { [HOSTNAME]: name };
    return this.#node(
      like,
      name,
      { ...Object.fromEntries(kept), ...hostname, ...this.change.after?.labels },
      this.#taints,
    );
  };

  #node(like: Node, name: string, given: Labels, taints: Taint[] = []): Node {
    const { machineType, growth } = this.change;
    const labels = { ...given };
    for (const key in labels)
      if (AUTOMATIC.test(key) && key.endsWith('/instance-type')) labels[key] = machineType;
    return {
      metadata: { name, labels },
      spec: { taints: taints.filter(({ key }) => !isPassing(key) && !STARTUP_TAINT.test(key)) },
      status: { conditions: [{ type: 'Ready', status: 'True' }], allocatable: grown(like, growth) },
    };
  }
}

/** A Node's allocatable resources, on a machine that is so much larger. */
export function grown({ status }: Node, { cpus, memoryMb }: MachineChange['growth']): Record<string, string> {
  const { cpu = '0', memory = '0' } = status?.allocatable ?? {};
  return {
    ...status?.allocatable,
    cpu: `${thousandths(cpu) + cpus * thousandths('1')}m`,
    memory: `${thousandths(memory) + memoryMb * thousandths('1Mi')}m`,
  };
}
