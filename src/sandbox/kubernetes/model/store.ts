import type { Time } from '../../timers.ts';
import { controllerOf } from './facts.ts';
import type {
  Budget,
  Claim,
  KubeObject,
  Labels,
  Node,
  Pod,
  Secret,
  Service,
  Volume,
  WebhookConfiguration,
  Workload,
} from './objects.ts';
import { Table } from './table.ts';

type Dump = Record<string, KubeObject[]>;

/** Every object in the cluster, under one sequence of resource versions. */
export class Store {
  version = 0;
  readonly tables = new Map<string, Table>();

  readonly nodes = this.table<Node>('nodes');
  readonly pods = this.table<Pod>('pods');
  readonly budgets = this.table<Budget>('poddisruptionbudgets');
  readonly deployments = this.table<Workload>('deployments');
  readonly replicaSets = this.table<Workload>('replicasets');
  readonly replicationControllers = this.table<Workload>('replicationcontrollers');
  readonly statefulSets = this.table<Workload>('statefulsets');
  readonly daemonSets = this.table<Workload>('daemonsets');
  readonly jobs = this.table<Workload>('jobs');
  readonly claims = this.table<Claim>('persistentvolumeclaims');
  readonly volumes = this.table<Volume>('persistentvolumes');
  readonly secrets = this.table<Secret>('secrets');
  readonly services = this.table<Service>('services');
  /** In the order in which they are asked. */
  readonly webhookConfigurations = ['mutating', 'validating'].map((kind) =>
    this.table<WebhookConfiguration>(`${kind}webhookconfigurations`),
  );

  /** With `undefined`, the pods that have no node yet. */
  readonly podsOn = this.pods.index((pod) => pod.spec.nodeName);
  readonly podsIn = this.pods.index((pod) => pod.metadata.namespace);
  readonly podsOf = this.pods.index((pod) => controllerOf(pod)?.uid);
  readonly podsThatRepel = this.pods
    .index((pod) => pod.spec.affinity?.podAntiAffinity && 'yes')
    .bind(undefined, 'yes');
  readonly replicaSetsOf = this.replicaSets.index((set) => controllerOf(set)?.uid);
  readonly budgetsIn = this.budgets.index((budget) => budget.metadata.namespace);

  constructor(readonly time: Time) {}

  now(): number {
    return this.time.now();
  }

  table<T extends KubeObject = KubeObject>(resource: string): Table<T> {
    const table =
      this.tables.get(resource) ??
      new Table(
        () => ++this.version,
        () => this.now(),
      );
    this.tables.set(resource, table);
    return table as unknown as Table<T>;
  }

  labelsOfNamespace(name: string | undefined): Labels | undefined {
    return this.table('namespaces').get(name)?.metadata.labels;
  }

  dump(): Dump {
    return Object.fromEntries([...this.tables].map(([resource, table]) => [resource, table.all()]));
  }

  /** Goes back to a dump. Versions keep rising, as after a restore that bumps etcd's revision. */
  load(dump: unknown): void {
    for (const [resource, table] of this.tables) {
      const objects = (dump as Dump)[resource] ?? [];
      // A kubelet knows its Node by name, so it goes on reporting to one that an earlier VM registered.
      const idOf = ({ metadata }: KubeObject) => (resource === 'nodes' ? metadata.name : metadata.uid);
      const kept = new Set(objects.map(idOf));
      for (const object of table.all()) if (!kept.has(idOf(object))) table.remove(object);
      for (const object of objects) table.put(object);
    }
  }

  /** The workload that controls `object`, if it is still there. */
  ownerOf(object: KubeObject): Workload | undefined {
    const owner = controllerOf(object);
    const table = owner && this.tables.get(`${owner.kind.toLowerCase()}s`);
    const found = table?.get(owner?.name, object.metadata.namespace);
    return found?.metadata.uid === owner?.uid ? (found as Workload | undefined) : undefined;
  }
}
