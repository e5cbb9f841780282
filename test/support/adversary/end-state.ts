import { NEW, OLD } from '../harness.ts';
import { GROUP, rollAnnotationsOn } from '../views.ts';

/** What is not as `command` should leave it, as [kind, phrase]. The adversary's acts since `horizon` are excused. */
export function* endStateProblems(judge, command, horizon) {
  const { box, spec, touched, removed } = judge;
  for (const node of box.cluster.list('nodes')) {
    const { name } = node.metadata;
    const isMaster = judge.masters.includes(name);
    if (!box.get('instances', name) && !box.vmNames().includes(name)) {
      if (judge.destroyed.has(name) && !touched.has(name))
        yield ['node-left', `the Node of ${name} is still there`];
      continue;
    }
    if (isLeaving(box, name)) continue;
    const ours = rollAnnotationsOn(node);
    if (ours.length > 0) yield ['annotation', `${name} still has ${ours.join(', ')}`];
    // kube-up's masters are cordoned for good.
    if (node.spec.unschedulable && !(isMaster && spec.madeBy === 'kube-up'))
      yield ['cordon', `${name} is cordoned`];
  }
  if (removed && box.get('instances', removed)) yield ['not-removed', `${removed} is still there`];
  yield* spec.role === 'nodes' ? ofNodes(judge, command, horizon) : ofMasters(judge, command);
}

const isLeaving = (box, vm) =>
  box.members(GROUP).some(({ name, action }) => name === vm && action === 'DELETING');

/** After someone has added a node, either their number or one more than before is right. */
function sizesAllowed({ spec, resized }, command) {
  const size = spec.nodes - (command === 'remove' ? 1 : (spec.shrinksBy ?? 0));
  return resized?.to > resized?.from ? [size, Math.max(size + 1, resized.to)] : [size, size];
}

function* ofNodes(judge, command, horizon) {
  const { box, spec, touched, resized, originalTemplate } = judge;
  const { targetSize, instanceTemplate } = box.get('instanceGroupManagers', GROUP);
  const [least, most] = sizesAllowed(judge, command);
  const isJustResized = resized?.at >= horizon;
  if (!resized?.isExcused && !isJustResized && (targetSize < least || targetSize > most))
    yield ['size', `the group has ${targetSize} VMs, not ${least}`];
  if (command === 'abort' || command === 'remove' || !spec.change) return;

  const isTarget = (template) => (template === originalTemplate) === (command === 'rollback');
  const shortName = (link) => link.split('/').pop();
  if (!isTarget(instanceTemplate) && !(judge.swappedAt >= horizon))
    yield ['template', `the group's template is ${shortName(instanceTemplate)}`];
  const version = command === 'upgrade' && spec.change === 'version' ? NEW : OLD;
  for (const { name, template, builtFrom, action } of box.members(GROUP)) {
    if (action === 'DELETING' || (isJustResized && touched.has(name))) continue;
    if (!isTarget(builtFrom ?? template))
      yield ['outdated', `${name} is from ${shortName(builtFrom ?? template)}`];
    else if (!touched.has(name)) yield* ofNode(box, name, version);
  }
}

function* ofMasters({ box, masters, removed, touched }, command) {
  if (removed && box.etcdMember(removed)) yield ['not-removed', `${removed} is still an etcd member`];
  for (const name of masters.filter((master) => master !== removed)) {
    if (!box.get('instances', name)) yield ['master-without-vm', `${name} has no VM`];
    else if (command !== 'abort' && !touched.has(name))
      yield* ofNode(box, name, command === 'upgrade' ? NEW : OLD);
  }
}

function* ofNode(box, name, version) {
  const actual = box.nodeOf(name)?.status.nodeInfo.kubeletVersion;
  if (!box.cluster.ledger.exposure(name).readySince) yield ['not-ready', `${name} is not Ready`];
  else if (actual !== version) yield ['outdated', `${name} runs ${actual}`];
}
