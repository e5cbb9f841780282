import { nameOf } from '../gce/paths.ts';
import { isReady, type Node } from './types.ts';

/** The path of a Node's VM where its providerID gives one, else its short hostname. */
function keyOf({ metadata, spec }: Node): string {
  const [, project, zone, name] = /^gce:\/\/([^/]+)\/([^/]+)\/([^/]+)$/.exec(spec?.providerID ?? '') ?? [];
  return name ? `projects/${project}/zones/${zone}/instances/${name}` : metadata.name.replace(/\..*/, '');
}

export const vmNameOf = (node: Node) => nameOf(keyOf(node));

/** Nodes, found by their VM. */
export class NodeIndex {
  readonly #byName = new Map<string, Node>();
  readonly #byVm = new Map<string, Node[]>();

  constructor(nodes: Node[] = []) {
    this.reset(nodes);
  }

  all(): Node[] {
    return [...this.#byName.values()];
  }

  named(name: string): Node | undefined {
    return this.#byName.get(name);
  }

  /** `vm` is a path. A Node whose providerID names another VM never matches, whatever its name. */
  of(vm: string): Node | undefined {
    const nodes = [...(this.#byVm.get(vm) ?? []), ...(this.#byVm.get(nameOf(vm)) ?? [])];
    // A VM that comes back under another hostname leaves its old Node behind.
    return nodes.findLast(isReady) ?? nodes.at(-1);
  }

  reset(nodes: Node[]): void {
    this.#byName.clear();
    this.#byVm.clear();
    for (const node of nodes) this.put(node);
  }

  put(node: Node): void {
    this.remove(node);
    this.#byName.set(node.metadata.name, node);
    this.#byVm.set(keyOf(node), [...(this.#byVm.get(keyOf(node)) ?? []), node]);
  }

  remove({ metadata: { name } }: Node): void {
    const known = this.#byName.get(name);
    if (!known) return;
    this.#byName.delete(name);
    this.#byVm.set(keyOf(known), this.#byVm.get(keyOf(known))?.filter((node) => node !== known) ?? []);
  }
}
