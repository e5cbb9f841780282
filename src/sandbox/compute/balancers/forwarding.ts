import { badRequest, invalid } from '../../google/errors.ts';
import { leaseExternal, literalAddress, placementOf } from '../interfaces.ts';
import { scopeOf } from '../links.ts';
import type { Collection, Compute } from '../state.ts';
import { newFingerprint, type Store } from '../store.ts';
import type { ForwardingRule, Given } from '../types.ts';

function destinationOf(store: Store, given: Given<ForwardingRule>, scheme: string) {
  if (!given.backendService === !given.target)
    throw badRequest("Exactly one of 'backendService' and 'target' must be set.");
  if (given.target) {
    if (scheme !== 'EXTERNAL' || given.ports)
      throw badRequest("A target pool takes an EXTERNAL rule with a 'portRange'.");
    return { target: store.follow('targetPools', given.target, 'resource.target').selfLink };
  }
  const service = store.follow('backendServices', given.backendService, 'resource.backendService');
  if (service.loadBalancingScheme !== scheme)
    throw invalid('resource.loadBalancingScheme', scheme, "Must be the backend service's.");
  if (
    [given.ports, given.portRange, given.allPorts].filter(Boolean).length !== 1 ||
    (given.ports?.length ?? 0) > 5
  ) {
    throw badRequest("Exactly one of 'ports' (five at most), 'portRange' and 'allPorts' must be set.");
  }
  return { backendService: service.selfLink };
}

function addressOf(compute: Compute, link: string, given: Given<ForwardingRule>) {
  const { store, leases } = compute;
  const wanted = given.IPAddress && literalAddress(store, given.IPAddress, 'resource.IPAddress');
  if (given.loadBalancingScheme !== 'INTERNAL')
    return { IPAddress: leaseExternal(compute, link, wanted, 'resource.IPAddress') };
  const { network, subnetwork, space } = placementOf(store, scopeOf(link), given, 'resource');
  const IPAddress = wanted
    ? leases.claim(space, link, wanted, 'resource.IPAddress')
    : leases.take(space, link);
  return { IPAddress, network: network.selfLink, subnetwork: subnetwork?.selfLink };
}

export const forwardingRules = {
  insert({ compute, scope, body }) {
    const { loadBalancingScheme = 'EXTERNAL', IPProtocol = 'TCP' } = body;
    compute.store.add('forwardingRules', scope, {
      ...body,
      ...destinationOf(compute.store, body, loadBalancingScheme),
      ...addressOf(compute, `${scope}/forwardingRules/${body.name}`, body),
      loadBalancingScheme,
      IPProtocol,
      portRange: body.portRange?.replace(/^\d+$/, '$&-$&'),
      labelFingerprint: newFingerprint(),
    });
  },
  remove({ store, leases }, { selfLink }) {
    leases.release(selfLink);
    store.remove('forwardingRules', selfLink);
  },
  uses: ({ backendService, target, network, subnetwork }) => [backendService, target, network, subnetwork],
} satisfies Collection<ForwardingRule>;
