import { mergePatch, unlessEmpty } from '../google/api.ts';
import { badRequest, invalid, required } from '../google/errors.ts';
import { instancesIn } from './balancing.ts';
import { admits } from './firewalls.ts';
import { leaseExternal, literalAddress, placementOf } from './interfaces.ts';
import { isRegion, regionOf, scopeOf } from './links.ts';
import { checkFingerprint } from './rules.ts';
import type { Collection, Compute, Request } from './state.ts';
import { newFingerprint, type Store } from './store.ts';
import type { BackendService, ForwardingRule, Given, HealthCheck, Resource, TargetPool } from './types.ts';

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

type Named = Request<{ instances?: { instance?: string }[] }>;

function linksIn({ compute, body }: Named): string[] {
  if (!body.instances) throw required('resource.instances');
  return body.instances.map(({ instance }) =>
    compute.store.link('instances', instance, 'resource.instances.instance'),
  );
}

/** A pool names its instances, which need not exist: a VM made again under its name is back in. */
export const targetPools: Collection<TargetPool> = {
  insert({ compute: { store }, scope, body }) {
    store.add('targetPools', scope, {
      ...body,
      instances: body.instances?.map((link) => store.link('instances', link, 'resource.instances')),
      healthChecks: body.healthChecks?.map(
        (link) => store.follow('httpHealthChecks', link, 'resource.healthChecks').selfLink,
      ),
    });
  },
  uses: ({ healthChecks: checks = [] }) => checks,
  changes: {
    AddInstance(request: Named, pool) {
      pool.instances = [...new Set([...(pool.instances ?? []), ...linksIn(request)])];
    },
    RemoveInstance(request: Named, pool) {
      const leaving = linksIn(request);
      pool.instances = unlessEmpty(pool.instances?.filter((link) => !leaving.includes(link)));
    },
  },
};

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
