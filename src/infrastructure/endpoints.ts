import type { Spec } from '../config/spec.ts';
import { unique, when } from '../core/collections.ts';
import { balancerAddress } from './balancer.ts';
import type { Layout } from './layout.ts';
import { addressesOfSlot, publicAddress } from './masters.ts';

/** The IP address that is reserved at a path. */
export type IpOf = (path: string) => string;

/** Where nodes reach the API, where each master is, and what else the API's certificate must be good for. */
export function endpointsOf(spec: Spec, shape: Pick<Layout, 'masterCount' | 'isPrivate'>, ipOf: IpOf) {
  const slots = Array.from({ length: shape.masterCount }, (_, index) => addressesOfSlot(spec, shape, index));
  const addresses = slots.map(({ internal }) => ipOf(internal));
  const externals = when(
    !shape.isPrivate,
    publicAddress(spec),
    ...slots.flatMap(({ external }) => external ?? []),
  );
  return {
    endpoint: slots.length === 1 ? (addresses[0] ?? '') : ipOf(balancerAddress(spec)),
    addresses,
    names: unique([...externals.map(ipOf), ...(spec.network.apiNames ?? [])]),
  };
}
