import { error, type Finding } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { ownAccount } from '../../gce/names.ts';
import { isMadeByKuberoll, isOwnedBy } from '../../gce/ownership.ts';
import { nameOf, pathOf, regionOf, regionOfPath } from '../../gce/paths.ts';
import type { Address } from '../../gce/resources.ts';
import type { Resource } from '../../gce/types.ts';
import { inWords } from '../../infrastructure/change.ts';
import { publicAddress } from '../../infrastructure/masters.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { Reader } from '../../session/session.ts';

/** Nothing that merely has one of our names is used or changed. */
export function checkOwnership(plan: CreatePlan, { spec }: Reader): Finding[] {
  const { existing, foundation, slots, pools } = plan;
  const { inventory } = existing;
  const ours = inventory.everything().filter((resource) => isOwnedBy(spec, resource));
  const elsewhere = ours
    .map(({ selfLink }) => regionOfPath(selfLink))
    .find((region) => region && region !== regionOf(spec.zone));
  if (elsewhere) {
    const message = `Cluster ${spec.name} exists in ${elsewhere}, not in ${regionOf(spec.zone)}.`;
    return [error('zone', message, 'Set `zone` to one of that region, or give this cluster another `name`.')];
  }

  // Upgrades find masters and groups by name, in any zone.
  const vmNames = slots.map(({ vm }) => nameOf(vm));
  const groupNames = pools.flatMap(({ groups }) => groups.map(({ path }) => nameOf(path)));
  const namesakes = [
    ...foundation.flatMap(({ path }) => inventory.find(path) ?? []),
    ...inventory.all('instances').filter(({ name }) => vmNames.includes(name)),
    ...inventory.all('instanceGroupManagers').filter(({ name }) => groupNames.includes(name)),
  ];
  // As in the original, an address can be reserved beforehand, so that DNS can name it.
  const isReserved = (resource: Resource) =>
    pathOf(resource.selfLink) === publicAddress(spec) &&
    !isMadeByKuberoll(resource) &&
    isFreeFor(resource as Address, plan);
  const ownEmails = [ownAccount(spec, 'master'), ownAccount(spec, 'node')];
  const chosen = [spec.masters, ...spec.nodePools].map(({ serviceAccount }) => serviceAccount);
  const foreign = [
    ...namesakes
      .filter((resource) => !isOwnedBy(spec, resource) && !isReserved(resource))
      .map(({ selfLink }) => inWords(selfLink)),
    ...existing.accounts
      .filter(
        (account) =>
          ownEmails.includes(account.email) && !chosen.includes(account.email) && !isOwnedBy(spec, account),
      )
      .map(({ email }) => `service account ${email}`),
  ];
  if (foreign.length === 0) return [];
  return [
    error(
      'name-taken',
      `kuberoll did not make ${listed(foreign, 10)} for this cluster, which needs the name.`,
      'Give the cluster another `name`. If the original kube-up made these, `kuberoll upgrade` and `kuberoll down` work on them.',
    ),
  ];
}

function isFreeFor({ addressType, users = [] }: Address, { slots, foundation }: CreatePlan): boolean {
  const ours = [...slots.map(({ vm }) => vm), ...foundation.map(({ path }) => path)];
  return addressType !== 'INTERNAL' && users.every((user) => ours.includes(pathOf(user)));
}
