import { mergePatch, unlessEmpty } from '../../google/api.ts';
import { badRequest, invalid } from '../../google/errors.ts';
import { instancesIn } from '../balancing.ts';
import { admits } from '../firewalls.ts';
import { isRegion, regionOf, scopeOf } from '../links.ts';
import { checkFingerprint } from '../rules.ts';
import type { Collection, Request } from '../state.ts';
import { newFingerprint, type Store } from '../store.ts';
import type { BackendService, Given, HealthCheck, Resource } from '../types.ts';

// Passthrough network load balancers, the only kind that leaves TLS to its backends.

const HEALTH_CHECKERS = '35.191.0.0/16';

const probeOf = (check: HealthCheck) =>
  ({
    TCP: check.tcpHealthCheck,
    SSL: check.sslHealthCheck,
    HTTP: check.httpHealthCheck,
    HTTPS: check.httpsHealthCheck,
  })[check.type ?? ''];

export const healthChecks: Collection<HealthCheck> = {
  insert({ compute, scope, body }) {
    if (!probeOf(body as HealthCheck))
      throw invalid('resource.type', body.type, 'Must match the one probe that is set.');
    compute.store.add('healthChecks', scope, body);
  },
};

export const httpHealthChecks: Collection<Resource> = {
  insert: ({ compute, scope, body }) => void compute.store.add('httpHealthChecks', scope, body),
};

function checkedService(store: Store, region: string, given: Given<BackendService>) {
  const { loadBalancingScheme = 'EXTERNAL', protocol } = given;
  if (!isRegion(region) || !['INTERNAL', 'EXTERNAL'].includes(loadBalancingScheme)) {
    throw badRequest('The sandbox emulates regional passthrough load balancers only.', 'notImplemented');
  }
  if (protocol && !['TCP', 'UDP', 'UNSPECIFIED'].includes(protocol))
    throw invalid('resource.protocol', protocol, 'Must be TCP, UDP or UNSPECIFIED.');
  if (given.healthChecks?.length !== 1)
    throw invalid('resource.healthChecks', '', 'Exactly one health check is needed.');
  const check = store.follow('healthChecks', given.healthChecks[0], 'resource.healthChecks[0]');
  if (loadBalancingScheme === 'EXTERNAL' && check.region !== region) {
    throw invalid(
      'resource.healthChecks[0]',
      check.selfLink,
      'An external passthrough balancer needs a health check of its region.',
    );
  }
  const backends = unlessEmpty(given.backends)?.map(({ balancingMode = 'CONNECTION', ...backend }, index) => {
    const at = `resource.backends[${index}]`;
    const group = store.follow('instanceGroups', backend.group, `${at}.group`).selfLink;
    if (regionOf(scopeOf(group)) !== region)
      throw invalid(`${at}.group`, group, "Must be in the service's region.");
    if (balancingMode !== 'CONNECTION')
      throw invalid(`${at}.balancingMode`, balancingMode, 'Must be CONNECTION.');
    return { ...backend, group, balancingMode };
  });
  return {
    ...given,
    loadBalancingScheme,
    backends,
    healthChecks: [check.selfLink],
    fingerprint: newFingerprint(),
  };
}

/** A backend is healthy only if it listens and the firewall lets Google's checkers reach it. */
function healthOf({ compute, body }: Request<{ group?: string }>, service: BackendService): object {
  const { store } = compute;
  const { port = 80 } = probeOf(store.need('healthChecks', service.healthChecks?.[0] ?? '')) ?? {};
  const group = store.follow('instanceGroups', body.group, 'resource.group');
  const healthStatus = instancesIn(compute, group.selfLink).map(({ instance, machine }) => {
    const isUp = compute.isHealthy(machine, port) && admits(store, instance, port, HEALTH_CHECKERS);
    return {
      instance: instance.selfLink,
      ipAddress: machine.internalIp,
      port,
      healthState: isUp ? 'HEALTHY' : 'UNHEALTHY',
    };
  });
  return { kind: 'compute#backendServiceGroupHealth', healthStatus: unlessEmpty(healthStatus) };
}

function changeService(
  { compute, scope, body }: Request<Partial<BackendService>>,
  service: BackendService,
): void {
  if (body.fingerprint) checkFingerprint(body.fingerprint, service.fingerprint);
  Object.assign(service, checkedService(compute.store, scope, mergePatch(service, body)));
}

export const backendServices: Collection<BackendService> = {
  insert: ({ compute: { store }, scope, body }) =>
    void store.add('backendServices', scope, checkedService(store, scope, body)),
  uses: ({ healthChecks: checks = [], backends = [] }) => [...checks, ...backends.map(({ group }) => group)],
  reads: { GetHealth: healthOf },
  changes: { Patch: changeService },
};
