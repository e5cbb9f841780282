// Judges each request by what the sandbox then did, and each run by the state that it left.
//
// No client can look and act in one step, so what changed in between is not held against it. The clock stands
// still while requests follow each other, so "in between" is a moment: see `horizon`.
import { NEW } from '../harness.ts';
import { GROUP } from '../views.ts';
import { TRIGGERS } from './cases.ts';
import { endStateProblems } from './end-state.ts';

/** From the last look to the request. It is less than the shortest back-off, so a retry must look again. */
const LOOK_TO_ACT_MS = 250;
/** From the last look to the exit. */
const LOOK_TO_EXIT_MS = 3000;

export class Judge {
  /** Each with a `kind` and a `message`. */
  violations = [];
  /** VMs that the adversary preempted, flapped, added or removed. */
  touched = new Set();
  preemptedAt = new Map();
  resized = undefined;
  swappedAt = undefined;
  masterStoppedAt = -Infinity;
  /** The VM that `remove` is given. */
  removed = undefined;
  /** VMs that the product has destroyed. */
  destroyed = new Set();

  #delays = [];
  #failedAt = new Map();
  #before = new WeakMap();
  /** Nodes that are in service, or would be but for the adversary. */
  #serving;
  /** Members whose old VM is yet to go, with the run that asked for it. */
  #doomed = new Map();
  #mayLoseQuorum = new Set();

  constructor(box, spec, note) {
    Object.assign(this, { box, spec, note });
    this.#serving = new Set(box.vmNames());
    this.originalTemplate = box.get('instanceGroupManagers', GROUP).instanceTemplate;
    this.masters = box.masters().map(({ name }) => name);
  }

  report(kind, message) {
    this.violations.push({ kind, message });
    this.note(`VIOLATION [${kind}] ${message}`);
  }

  /** A time that the run could not help losing between a look and an act. */
  excuseDelay(from, to) {
    this.#delays.push({ from, to });
  }

  /** What was already so before this time, a careful client would have seen. */
  horizon(graceMs = LOOK_TO_ACT_MS) {
    let time = this.box.clock.now();
    for (const { from, to } of this.#delays.toSorted((a, b) => b.to - a.to))
      if (to >= time - graceMs) time = Math.min(time, from);
    return time - graceMs;
  }

  /** A destroying request is not excused: each of its attempts needs a look of its own. */
  noReplyYet({ method, url }) {
    const line = `${method} ${url.pathname}`;
    if (!TRIGGERS.destroy.test(line)) this.#failedAt.set(line, this.box.clock.now());
  }

  /** Just before a request is carried out, or refused by a fault. */
  beforeRequest(call) {
    const { box } = this;
    const line = `${call.method} ${call.url.pathname}`;
    // While one look is retried, the looks before it grow old.
    if (this.#failedAt.has(line)) this.excuseDelay(this.#failedAt.get(line), box.clock.now());
    this.noReplyYet(call);
    if (!TRIGGERS.write.test(line)) return;

    const { ledger } = box.cluster;
    const names = [...box.vmNames(), ...this.masters];
    const exposures = new Map(names.map((name) => [name, ledger.exposure(name)]));
    for (const [name, { availableSince }] of exposures)
      if (availableSince && !this.#doomed.has(name) && !this.masters.includes(name)) this.#serving.add(name);
    this.#before.set(call, {
      exposures,
      cordoned: box.cordoned(),
      turns: new Map(box.members(GROUP).map(({ name, turn }) => [name, turn])),
      size: box.get('instanceGroupManagers', GROUP).targetSize,
      operations: box.list('operations').length,
      versions: new Map(this.masters.map((name) => [name, box.nodeOf(name)?.status.nodeInfo.kubeletVersion])),
    });
  }

  afterRequest(call, run) {
    const { box } = this;
    const { method, url } = call;
    const isLost = box.requests.findLast(({ path }) => path === call.path)?.fault;
    if (!isLost) this.#failedAt.delete(`${method} ${url.pathname}`);
    const before = this.#before.get(call);
    if (!before) return;
    const [collection, name] = url.pathname.split('/').slice(-2);

    if (collection === 'nodes' && before.exposures.has(name)) {
      if (method === 'DELETE' && !box.nodeOf(name)) this.#expectDrained(name, before, 'Its Node was deleted');
      if (box.nodeOf(name)?.spec.unschedulable) this.#takenOut(name, before, run);
      else if (before.cordoned.includes(name) && box.nodeOf(name) && this.#doomed.get(name) === run)
        this.report('wrong-boot', `${name} was uncordoned before the recreation that was asked for.`);
    }
    // A repeated request starts no operation, and changes nothing.
    if (call.api !== 'compute' || box.list('operations').length === before.operations) return;
    if (method === 'DELETE' && collection === 'instances') this.#masterDestroyed(name, before, run);
    // By its effect, since a resize or a change of policy can destroy a VM too.
    for (const member of box.members(GROUP)) {
      // The repair of a VM that was preempted at this very moment is not the request's doing, unless it names that VM.
      const isRepair =
        this.preemptedAt.get(member.name) === box.clock.now() && !String(call.body).includes(member.name);
      if (!isRepair && member.turn > (before.turns.get(member.name) ?? Infinity))
        this.#memberDestroyed(member, before, run);
    }
    this.#checkSize(before.size);
  }

  /** `outcome` is `done` for exit code 0, `killed`, or how else the run ended. */
  afterRun(run, outcome) {
    this.#failedAt.clear();
    if (outcome === 'done') {
      for (const [kind, message] of endStateProblems(this, run.command, this.horizon(LOOK_TO_EXIT_MS)))
        this.report(`false-done/${kind}`, `${run.command} exited 0, but ${message}.`);
    } else if (outcome !== 'killed') {
      // It has not claimed success, and the operator decides what the size should be.
      if (this.resized) this.resized.isExcused = true;
      // Without the lock, it may not make the VM either.
      const gone = run.lockBrokenAt
        ? []
        : run.deletedMasters.filter((name) => !this.box.get('instances', name));
      for (const name of gone.filter((master) => master !== this.removed))
        this.report('master-without-vm', `${name} was left without a VM.`);
    }
    this.#delays = [];
  }

  /** What the ledger has recorded by the end. */
  finish() {
    const { quorumLost, brokenBudgets } = this.box.ledger();
    for (const vm of quorumLost.filter((name) => !this.#mayLoseQuorum.has(name)))
      this.report('quorum', `Deleting ${vm} cost etcd its quorum.`);
    // One that is broken by the loss of a VM has been judged with that VM.
    for (const { budget, pod } of brokenBudgets.filter(({ cause }) => cause === 'it was deleted'))
      this.report('pdb', `Deleting ${pod} broke the PodDisruptionBudget ${budget}.`);
  }

  #destroyedBy(run, name, before) {
    this.destroyed.add(name);
    if (run.lockBrokenAt < this.horizon())
      this.report('no-lock', `${name} was destroyed after the lock was broken.`);
    return this.#expectDrained(name, before, 'It was destroyed');
  }

  #expectDrained(name, { exposures }, what) {
    const pods = exposures.get(name).pods.filter(({ since }) => since < this.horizon());
    if (pods.length > 0)
      this.report('undrained', `${name} was running ${pods.map(({ pod }) => pod).join(', ')}. ${what}.`);
    return pods.length === 0;
  }

  #memberDestroyed(member, before, run) {
    const { name } = member;
    const isDrained = this.#destroyedBy(run, name, before);
    if (isDrained && before.exposures.get(name).availableSince < this.horizon())
      this.report('uncordoned', `${name} was destroyed while it was Ready and schedulable.`);
    this.#takenOut(name, before, run);
    this.#doomed.set(name, run);
    void this.#whenReplaced(member);
  }

  async #whenReplaced(member) {
    for (let work; work !== member.work; await work) work = member.work;
    this.#doomed.delete(member.name);
  }

  #masterDestroyed(name, before, run) {
    if (!before.exposures.has(name)) return;
    run.deletedMasters.push(name);
    this.#destroyedBy(run, name, before);
    if (this.masterStoppedAt >= this.horizon()) this.#mayLoseQuorum.add(name);
    const isNew = run.command === 'upgrade' && before.versions.get(name) === NEW;
    if (isNew && this.touched.size === 0 && before.exposures.get(name).readySince < this.horizon())
      this.report('healthy-master', `${name} was deleted, though it was Ready at the new version.`);
  }

  /** After someone else's resize, there is no one size to measure the limits from. */
  #takenOut(name, { exposures }, run) {
    if (!this.#serving.delete(name) || this.resized || run.command === 'remove') return;
    // A node that is or was down may be taken at no cost.
    if (this.touched.has(name) || !exposures.get(name).availableSince) return;
    const least = this.spec.nodes - Math.max(this.spec.limits.maxUnavailable, this.spec.shrinksBy ?? 0);
    if (this.#serving.size < least)
      this.report(
        'max-unavailable',
        `Taking ${name} out left ${this.#serving.size} nodes in service, not ${least}.`,
      );
  }

  #checkSize(from) {
    const size = this.box.get('instanceGroupManagers', GROUP).targetSize;
    if (size === from) return;
    if (this.resized?.at >= this.horizon()) this.resized.isExcused = true;
    if (!this.resized && size > this.spec.nodes + this.spec.limits.maxSurge)
      this.report('max-surge', `The group was grown to ${size}.`);
  }
}
