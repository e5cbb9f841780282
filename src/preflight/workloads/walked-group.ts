import { groupBy } from '../../core/collections.ts';
import { cordonAnnotation, isCordonedByOperator } from '../../kube/annotations.ts';
import { isReady, type Node } from '../../kube/types.ts';
import type { Canaries } from '../../nodes/canary.ts';
import { takeToRetire } from '../../nodes/retirement.ts';
import type { Limits } from '../../nodes/types.ts';
import type { GroupWindow } from '../../nodes/window.ts';
import { zoneIn } from '../../workloads/host.ts';
import type { RouteGroup } from './route.ts';

const nameOf = ({ metadata }: Node) => metadata.name;
const zoneOf = (node: Node) => zoneIn(node.metadata.labels);

/** A group in the middle of a walk. Its VMs go by the names of their Nodes. */
export class WalkedGroup implements GroupWindow {
  readonly template: string;
  readonly queue: string[];
  readonly arriving: string[] = [];
  readonly growing = false;
  surgeVms: number;
  busy = 0;
  retiring = 0;
  /** Each member's Node as it is at the start, or as it will join. */
  readonly nodes: Map<string, Node>;
  /** For each surge VM, the Node whose DaemonSet pods it gets too. */
  readonly models = new Map<string, Node>();
  readonly out: Set<string>;

  constructor(
    readonly route: RouteGroup,
    private readonly limits: Limits,
    readonly canaries: Canaries,
  ) {
    this.template = route.template;
    this.surgeVms = route.surgeVms;
    this.queue = route.outdated.map(nameOf);
    this.nodes = new Map(route.members.map((node) => [nameOf(node), node]));
    this.out = new Set(route.members.filter((node) => !isReady(node) || cordonAnnotation(node)).map(nameOf));
  }

  get canSurge(): boolean {
    const { route, surgeVms, queue, nodes } = this;
    const isFree = route.zones.length < 2 || (surgeVms === 0 && this.limits.maxUnavailable === 0);
    return route.canSurge && (isFree || queue.length + surgeVms >= nodes.size);
  }

  get awaitsCanary(): boolean {
    return this.canaries.holds(this.template);
  }

  down = () => [...this.out];
  isOut = (vm: string) => this.out.has(vm);
  isKept = (vm: string) => this.route.newNodes !== undefined && isCordonedByOperator(this.nodes.get(vm));
  isLeaving = (vm: string) => cordonAnnotation(this.nodes.get(vm))?.template === '';

  /** None, if an earlier run made them all. */
  surgeVmToRemove = () => [...this.models.keys()].find((vm) => this.nodes.has(vm)) ?? '';

  /** A regional group puts each new VM in one of its emptiest zones. */
  surge(count: number, random: () => number): void {
    const { route, nodes } = this;
    const members = groupBy(nodes.values(), zoneOf);
    const zones = route.zones.map((name) => ({ name, size: (members.get(name)?.length ?? 0) + random() }));
    for (let added = 0; added < count; added++) {
      const [zone] = zones.sort((a, b) => a.size - b.size);
      const like = route.outdated.find((node) => zoneOf(node) === zone?.name) ?? route.outdated[0];
      if (!zone || !like || !route.newNodes)
        throw new Error('A group with no model for its VMs cannot surge.');
      const name = `${nameOf(like)}-surge-${this.models.size}`;
      nodes.set(name, route.newNodes.added(like, name, zone.name));
      this.models.set(name, like);
      this.arriving.push(name);
      this.surgeVms++;
      zone.size++;
    }
  }

  orderQueue(): void {
    const zones = new Map([...this.nodes].map(([name, node]) => [name, zoneOf(node)]));
    this.queue.push(...takeToRetire(this, this.surgeVms - this.retiring, zones));
  }
}
