import { unique } from '../../core/collections.ts';
import { isMadeByKuberoll } from '../../gce/ownership.ts';
import { pathOf } from '../../gce/paths.ts';
import type { Network } from '../../gce/resources.ts';
import type { Instance, Resource } from '../../gce/types.ts';
import { type Inventory, kindOf, ofKind } from '../inventory.ts';
import type { Kept } from './kept.ts';

const networkOf = (resource: Resource) => pathOf((resource as { network?: string }).network ?? '');

/**
 * A network is shared, so it goes only with its last cluster, and only if kuberoll made it or the
 * user says so. `wish` is KUBE_DELETE_NETWORK.
 */
export function judgeNetworks(
  inventory: Inventory,
  toDelete: Resource[],
  strangers: Instance[],
  wish?: boolean,
) {
  const theirs = unique(toDelete.map(networkOf)).flatMap((path) => inventory.find<Network>(path) ?? []);
  // A run that was stopped just before the network has nothing left that leads to it.
  const networks = unique([...theirs, ...ofKind<Network>(toDelete, 'networks')]);
  const going: Resource[] = [];
  const kept: Kept[] = [];
  for (const network of networks) {
    const rest = inventory
      .everything()
      .filter((item) => networkOf(item) === pathOf(network.selfLink) && !toDelete.includes(item));
    const fittings = rest.filter(({ name }) => isFitting(network, name));
    const isOnIt = ({ networkInterfaces = [] }: Instance) =>
      networkInterfaces.some((nic) => pathOf(nic.network ?? '') === pathOf(network.selfLink));
    const user =
      rest.find((item) => !fittings.includes(item) && !goesWithIt(network, item)) ?? strangers.find(isOnIt);
    if (!(wish ?? isMadeByKuberoll(network)))
      kept.push([network, wish === false ? 'as asked' : 'kuberoll did not make it']);
    else if (user) kept.push([network, `${user.name} is on it`]);
    else going.push(...fittings, network);
  }
  return { going, kept };
}

/** What the original made once for a whole network. */
function isFitting(network: Network, name: string): boolean {
  return new RegExp(`^${network.name}-(default-(internal|ssh|rdp)|nat-router)$`).test(name);
}

function goesWithIt({ name, autoCreateSubnetworks }: Network, item: Resource): boolean {
  const isAutomatic = autoCreateSubnetworks === true && item.name === name && kindOf(item) === 'subnetworks';
  return isAutomatic || item.name.startsWith('default-route-');
}
