import { API_PORT } from '../boot/layout.ts';
import type { Spec } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { named } from '../gce/names.ts';
import { inRegion, inZone, regionOf } from '../gce/paths.ts';
import type { Layout } from './layout.ts';
import { addressPath, publicAddress, type MasterSlot, wantInternalAddress } from './masters.ts';
import { want, type Wanted } from './wanted.ts';

// Passthrough balancers, which leave TLS to the API servers: one for the nodes, and one for the outside.

/** The address at which the nodes of three masters reach the API. */
export const balancerAddress = (spec: Spec) => addressPath(spec, spec.name, 'master-balancer-ip');

export const backendGroup = (spec: Spec, zone: string) =>
  inZone(spec.project, zone, 'instanceGroups', named(spec.name, 'master-group'));

const regional = ({ project, zone, name }: Spec, collection: string, suffix: string) =>
  inRegion(project, regionOf(zone), collection, named(name, suffix));

/** The forwarding rule that holds the public address. */
export const publicRule = (spec: Spec) => regional(spec, 'forwardingRules', 'master');

export function wantBalancer(spec: Spec, layout: Layout, slots: MasterSlot[]): Wanted[] {
  if (slots.length === 1) return [];
  const { network, subnet, isPrivate } = layout;
  const groups = unique(slots.map(({ zone }) => backendGroup(spec, zone)));
  const check = want(spec, regional(spec, 'healthChecks', 'master'), {
    type: 'HTTPS',
    httpsHealthCheck: { port: API_PORT, requestPath: '/readyz' },
    checkIntervalSec: 2,
    timeoutSec: 2,
    healthyThreshold: 2,
    unhealthyThreshold: 2,
  });

  function front(loadBalancingScheme: 'INTERNAL' | 'EXTERNAL', suffix: string, address: Wanted): Wanted[] {
    const isInternal = loadBalancingScheme === 'INTERNAL';
    const service = want(spec, regional(spec, 'backendServices', suffix), {
      loadBalancingScheme,
      protocol: 'TCP',
      healthChecks: [check.path],
      backends: groups.map((group) => ({ group, balancingMode: 'CONNECTION' })),
      ...(isInternal && { network }),
    });
    const rule = want(spec, regional(spec, 'forwardingRules', suffix), {
      loadBalancingScheme,
      IPProtocol: 'TCP',
      IPAddress: address.path,
      ports: [String(API_PORT)],
      backendService: service.path,
      ...(isInternal && { network, subnetwork: subnet, allowGlobalAccess: true }),
    });
    return [address, service, rule];
  }

  return [
    check,
    ...groups.map((group) => want(spec, group, { network }, [subnet])),
    ...front('INTERNAL', 'master-internal', wantInternalAddress(spec, layout, balancerAddress(spec))),
    ...(isPrivate ? [] : front('EXTERNAL', 'master', want(spec, publicAddress(spec), {}))),
  ];
}
