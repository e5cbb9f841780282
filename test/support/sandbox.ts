import { clusterViews } from './views.ts';

const {
  addBucket,
  deleteMember,
  deleteVm,
  openSandbox,
  publishImage,
  resize,
  setTargetSize,
  stopVm,
  usageOf,
} = await globalThis.preloaded();

const open = new Set();
let shared = new Set();
const closeAll = (boxes) => Promise.all(boxes.map((box) => box.close()));
beforeEach(() => void (shared = new Set(open)));
afterEach(() => closeAll([...open].filter((box) => !shared.has(box))));
afterAll(() => closeAll([...open]));

/** A sandbox in this process. It is closed when its test ends, or its suite if `beforeAll` made it. */
export async function startSandbox(scenario = {}, options = {}) {
  const sandbox = await openSandbox(scenario, options);
  const { world } = sandbox;
  const box = {
    ...sandbox,
    ...views(sandbox),
    ...interference(world.traffic),
    ...troubles(world),
    /** The simulated Kubernetes cluster, once there is one. */
    get cluster() {
      return [...world.residences.values()].at(-1)?.cluster;
    },
    /** Fails if the sandbox itself, or a hook, threw along the way. */
    async close() {
      if (!open.delete(box)) return;
      await sandbox.close();
      if (world.traffic.crashes.length > 0) throw world.traffic.crashes[0];
    },
  };
  open.add(box);
  return Object.assign(box, clusterViews(box));
}

function vmNamed({ compute }, name) {
  const vm = [...compute.vms.values()].find(({ machine }) => machine.name === name);
  if (!vm) throw new Error(`There is no VM named ${name}.`);
  return vm;
}

/** Groups in several zones share a name: `zone/name` picks one. */
function groupNamed({ compute }, given) {
  const [name, place = ''] = given.split('/').reverse();
  const group = [...compute.groups.values()].find(
    ({ manager }) => manager.name === name && manager.selfLink.includes(place),
  );
  if (!group) throw new Error(`There is no group named ${given}.`);
  return group;
}

/** Reading the sandbox's state makes no request. What comes back is live: copy it to keep it. */
function views({ world, boots }) {
  const { compute, storage, traffic } = world;
  return {
    requests: traffic.requests,
    /** Mutating requests, to one API or to all. */
    writes: (api) =>
      traffic.requests.filter((request) => request.mutating && (api ?? request.api) === request.api),
    /** `kind` as in Compute's URLs: `instances`, `instanceTemplates`, `instanceGroupManagers`. */
    list: (kind) => compute.store.all(kind),
    get: (kind, name) => compute.store.all(kind).find((resource) => resource.name === name),
    /** Of an instance or a template, as an object. */
    metadata: (resource) =>
      Object.fromEntries(
        (resource.properties ?? resource).metadata.items.map(({ key, value }) => [key, value]),
      ),
    members: (group) => [...groupNamed(world, group).members.values()],
    /** `size` is the largest target size; `vms` counts those being deleted too. */
    peak: (group) => groupNamed(world, group).peak,
    bootCounts: () => boots.reduce((counts, { vm }) => ({ ...counts, [vm]: (counts[vm] ?? 0) + 1 }), {}),
    serial: (vm) => compute.machines.serialOutput(vmNamed(world, vm).machine),
    buckets: storage.buckets,
    quotaUsage: (metric) => usageOf(compute, metric),
    /** Resolves when no operation is running and no group has anything scheduled. VMs may still be booting. */
    async settled() {
      const isBusy = ({ members, rollingOut }) =>
        rollingOut || [...members.values()].some(({ action }) => action !== 'NONE');
      while (compute.operations.running.size > 0 || [...compute.groups.values()].some(isBusy))
        await compute.timers.sleep(5);
    },
  };
}

/** `match` is a pattern for `METHOD path`, or a test of the call. The first three return a function that undoes them. */
function interference(traffic) {
  return {
    before: (match, hook, times = 1) => traffic.on('before', match, hook, times),
    after: (match, hook, times = 1) => traffic.on('after', match, hook, times),
    fault: (fault) => traffic.inject(fault),
    /** Drops every request from 'before' or 'after' the nth mutating one from now. Resolves at that moment. */
    cutOff: (moment, nth) => traffic.cutOff(moment, nth),
    restore: () => traffic.restore(),
  };
}

/** What happens to a project from outside. Those that last return a function that ends them. */
function troubles(world) {
  const { compute, storage } = world;
  const during = (set, item) => {
    set.add(item);
    return () => void set.delete(item);
  };
  const victim = (name) => {
    const vm = vmNamed(world, name);
    world.accidents.add(vm.machine.id);
    return vm;
  };
  return {
    stockout: (zone = world.scenario.zone) => during(compute.settings.stockouts, zone),
    setQuota: (metric, limit) => void compute.settings.quotas.set(metric, limit),
    deny: (permission) => during(compute.project.denied, permission),
    /** Takes away the files (by path) and images (by `repository:tag`) that match. */
    withhold: (pattern) => during(world.missing, new RegExp(pattern)),
    /** Later boots of the machines that pass `when` end with `reason` on their console. */
    breakBoots: (reason, when = () => true) =>
      during(world.sabotage, (machine) => (when(machine) ? reason : undefined)),
    /** A group then repairs its member, from the template that it had. So it does after `deleteVm`. */
    preempt: (name) => stopVm(compute, victim(name)),
    deleteVm: (name) => deleteVm(compute, victim(name)),
    resize: (group, size) => resize(compute, groupNamed(world, group), size),
    /** As the cluster autoscaler does: it taints the Node, the VM and its Node go, and the group shrinks. */
    async scaleAway(name) {
      const group = [...compute.groups.values()].find(({ members }) => members.has(name));
      const member = group.members.get(victim(name).machine.name);
      for (const { cluster } of world.residences.values()) {
        const taints =
          cluster.list('nodes').find(({ metadata }) => metadata.name === name)?.spec.taints ?? [];
        const taint = { key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' };
        cluster.patch('nodes', name, { spec: { taints: [...taints, taint] } });
      }
      deleteMember(compute, group, member);
      setTargetSize(group, group.manager.targetSize - 1);
      await member.work;
      for (const { cluster } of world.residences.values()) cluster.remove('nodes', name);
    },
    /** Loses the tarballs that kube-up uploaded, as a lifecycle rule would. */
    emptyStagingBucket() {
      for (const [name, { objects }] of storage.buckets)
        if (name.startsWith('kubernetes-staging-')) objects.clear();
    },
    publishImage: (project, family, name) => publishImage(compute.store, { project, family, name }),
    /** With a `projectNumber`, it is somebody else's. */
    addBucket: (settings, projectNumber) => addBucket(storage, settings, projectNumber),
  };
}
