// What the adversary can do. Each act answers with a sentence for the trace, or with nothing if it had no target.
import { powerOn } from '../../../src/sandbox/compute/power.ts';
import { deployment } from '../../sandbox/kubernetes/support/objects.ts';
import { BUCKET, GROUP } from '../views.ts';

const LOCK = 'kubernetes/lock.json';
/** After this long, a client gives up on a silent watch. That timer is real, so the adversary stands in for it. */
const LONGEST_SILENCE_MS = 150_000;

const seconds = (ms) => `${ms / 1000}s`;

/** `call` is the request whose reply the run is waiting for, if the act comes at one. */
export const ACTS = {
  fault({ box, dice }, call) {
    if (!call) return undefined;
    const { method, url } = call;
    const fault = dice.pick([
      { status: 503 },
      { status: 503 },
      { status: 429 },
      { status: 500 },
      { lost: true },
    ]);
    const times = dice.between(1, 3);
    box.fault({
      match: (later) => later.method === method && later.url.pathname === url.pathname,
      times,
      ...fault,
    });
    return `${fault.status ?? 'loses the reply'} ×${times} to ${method} ${url.pathname.split('/').slice(-2).join('/')}`;
  },

  kill({ box, run, dice }) {
    const moment = dice.pick(['before', 'after']);
    run?.killWhen(box.cutOff(moment, 1));
    return run && `kills the run ${moment} its next write`;
  },

  interrupt({ run }) {
    run?.interrupt();
    return run && 'presses Ctrl-C';
  },

  /** As a laptop sleeps: no timer fires and no reply is read. Its connections may be dead afterwards. */
  suspend({ box, run, dice, judge, later }, call) {
    if (!run || run.isSuspended) return undefined;
    const ms = dice.between(45, 200) * 1000;
    const dropsConnections = dice.chance(0.6);
    const resetWatches = box.cluster.silenceWatches();
    const resume = run.suspend();
    if (call) judge.excuseDelay(box.clock.now(), box.clock.now() + ms);
    later(ms, () => resume(dropsConnections));
    later(ms + dice.pick([0, 10_000]), resetWatches);
    return `suspends the run for ${seconds(ms)}${dropsConnections ? ', and drops its connections' : ''}`;
  },

  silenceWatches({ box, dice, later }) {
    const ms = dice.pick([10_000, 60_000, LONGEST_SILENCE_MS]);
    later(ms, box.cluster.silenceWatches());
    return `silences the watches for ${seconds(ms)}`;
  },

  breakLock({ box, run }) {
    if (!run || !box.buckets.get(BUCKET)?.objects.delete(LOCK)) return undefined;
    run.lockBrokenAt ??= box.clock.now();
    return 'breaks the lock';
  },

  uncordon({ box, spec }) {
    const isOurs = ({ metadata }) => metadata.annotations?.['kuberoll.dev/cordon'];
    const names = box.cluster
      .list('nodes')
      // kube-up's masters are cordoned for good.
      .filter(
        (node) =>
          node.spec.unschedulable && isOurs(node) && (spec.role === 'nodes' || spec.madeBy === 'kuberoll'),
      )
      .map(({ metadata }) => metadata.name);
    for (const name of names) box.cluster.patch('nodes', name, { spec: { unschedulable: null } });
    return names.length > 0 ? `uncordons ${names.join(', ')}` : undefined;
  },

  deploy({ box }) {
    const name = `late-${box.cluster.list('deployments').length}`;
    box.cluster.apply([deployment(name, 3)]);
    return `deploys ${name}`;
  },

  /** Terraform takes a surge away again, or a colleague adds a node. */
  resize({ box, spec, dice, judge, later }) {
    if (judge.resized) return undefined;
    const from = box.get('instanceGroupManagers', GROUP).targetSize;
    const to = from > spec.nodes && dice.chance(0.7) ? spec.nodes : from + 1;
    const turns = new Map(box.members(GROUP).map(({ name, turn }) => [name, turn]));
    box.resize(GROUP, to);
    for (const { name, action } of box.members(GROUP).filter((each) => turns.get(each.name) !== each.turn)) {
      judge.touched.add(name);
      // As a cloud controller would. Otherwise its dead pods would use up their PodDisruptionBudgets for ever.
      if (action === 'DELETING') later(15_000, () => box.cluster.remove('nodes', name));
    }
    judge.resized = { at: box.clock.now(), from, to };
    return `resizes the group from ${from} to ${to}`;
  },

  /** To the template that the group is being moved away from. A PROACTIVE group would roll itself. */
  swapTemplate({ box, judge }) {
    const manager = box.get('instanceGroupManagers', GROUP);
    const other = box
      .list('instanceTemplates')
      .find(({ name, selfLink }) => name.includes('minion') && selfLink !== manager.instanceTemplate);
    if (!other || judge.swappedAt || manager.updatePolicy.type === 'PROACTIVE') return undefined;
    Object.assign(manager, {
      instanceTemplate: other.selfLink,
      versions: [{ instanceTemplate: other.selfLink }],
    });
    judge.swappedAt = box.clock.now();
    return `points the group at ${other.name}`;
  },

  /** A group repairs its member. A master is started again a little later, as after a host failure. */
  preempt({ box, spec, dice, judge, later }) {
    const { compute, accidents } = box.world;
    const name = victim({ box, spec, dice }, (vm) => box.get('instances', vm)?.status === 'RUNNING');
    if (!name) return undefined;
    const vm = compute.vms.get(box.get('instances', name).selfLink);
    judge.touched.add(name);
    judge.preemptedAt.set(name, box.clock.now());
    void box.preempt(name);
    if (spec.role === 'nodes') return `preempts ${name}`;

    judge.masterStoppedAt = box.clock.now();
    const ms = dice.between(2, 15) * 1000;
    later(ms, () => {
      if (compute.vms.get(vm.instance.selfLink) !== vm || vm.instance.status !== 'TERMINATED') return;
      accidents.delete(vm.machine.id);
      void powerOn(compute, vm, box.clock.now());
    });
    return `stops ${name} for ${seconds(ms)}`;
  },

  flap({ box, spec, dice, judge }) {
    const name = victim({ box, spec, dice }, (vm) => box.cluster.ledger.exposure(vm).readySince);
    if (!name) return undefined;
    const ms = dice.between(1, 5) * 1000;
    judge.touched.add(name);
    box.cluster.flap(name, ms);
    return `makes ${name} NotReady for ${seconds(ms)}`;
  },
};

/** Most often one that is being drained. */
function victim({ box, spec, dice }, isFit) {
  const vms =
    spec.role === 'nodes' ? box.members(GROUP).filter(({ action }) => action === 'NONE') : box.masters();
  const fit = vms.map(({ name }) => name).filter(isFit);
  const draining = fit.filter((name) => box.nodeOf(name)?.spec.unschedulable);
  return dice.pick(draining.length > 0 && dice.chance(0.6) ? draining : fit);
}
