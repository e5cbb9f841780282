import { computeOf, REGION, ZONE } from '../sandbox/client.ts';
import { project } from '../support/harness.ts';

// The names, descriptions and order are those of the real cloud controller v35.0.0 and disk driver v1.26.0.

const KINDS = [
  'forwardingRules',
  'targetPools',
  'backendServices',
  'healthChecks',
  'httpHealthChecks',
  'firewalls',
  'instanceGroups',
  'addresses',
  'disks',
];

/** An external and an internal load balancer, and a claim's disk. */
async function makeAsKubernetesDoes(box, cluster, digit) {
  const compute = computeOf(box);
  const [id, web, inner] = [digit.repeat(16), ...['0', 'f'].map((end) => `a${digit.repeat(30)}${end}`)];
  const of = (service) => ({ description: JSON.stringify({ 'kubernetes.io/service-name': service }) });
  const add = (path, name, body) => compute.change('POST', path, { name, ...body });
  const rule = {
    allowed: [{ IPProtocol: 'tcp' }],
    sourceRanges: ['0.0.0.0/0'],
    targetTags: [`${cluster}-minion`],
  };

  for (const name of [`k8s-fw-${web}`, `k8s-${id}-node-http-hc`, `k8s-fw-${inner}`, `k8s-${id}-node-hc`])
    await add('global/firewalls', name, rule);
  await add('global/httpHealthChecks', `k8s-${id}-node`, { port: 10256 });
  await add(`${REGION}/targetPools`, web, {
    healthChecks: [`global/httpHealthChecks/k8s-${id}-node`],
    instances: box.list('instances').map(({ name }) => `/${ZONE}/instances/${name}`),
  });
  await add(`${REGION}/addresses`, web);
  await add(`${REGION}/forwardingRules`, web, {
    ...of('default/web'),
    IPAddress: box.get('addresses', web).address,
    target: `${REGION}/targetPools/${web}`,
    portRange: '80-80',
  });
  await compute.change('DELETE', `${REGION}/addresses/${web}`);

  const internal = { loadBalancingScheme: 'INTERNAL', ...of('default/inner') };
  await add(`${ZONE}/instanceGroups`, `k8s-ig--${id}`);
  await add('global/healthChecks', `k8s-${id}-node`, { type: 'HTTP', httpHealthCheck: { port: 10256 } });
  await add(`${REGION}/backendServices`, inner, {
    ...internal,
    healthChecks: [`global/healthChecks/k8s-${id}-node`],
    backends: [{ group: `${ZONE}/instanceGroups/k8s-ig--${id}` }],
  });
  await add(`${REGION}/forwardingRules`, inner, {
    ...internal,
    backendService: `${REGION}/backendServices/${inner}`,
    ports: ['80'],
    subnetwork: `${REGION}/subnetworks/${cluster === 'kubernetes' ? 'kubernetes-subnet-default' : 'default'}`,
  });

  const claim = {
    'kubernetes.io/created-for/pvc/namespace': 'default',
    'kubernetes.io/created-for/pvc/name': 'data',
  };
  await add(`${ZONE}/disks`, `pvc-${digit}`, {
    sizeGb: '10',
    description: JSON.stringify(claim),
    labels: { 'kuberoll-cluster': cluster },
  });
}

test("`down` deletes the Services' load balancers, keeps the volumes' disks, and leaves another cluster's alone", async () => {
  const components = { cloudController: true, diskDriver: true };
  const box = await project({ components, nodePools: [{ name: 'minion', count: 1 }] });
  const names = () => KINDS.flatMap((kind) => box.list(kind).map(({ name }) => `${kind}/${name}`));
  await makeAsKubernetesDoes(box, 'other', '2');
  const others = names();
  await box.up();
  await makeAsKubernetesDoes(box, 'kubernetes', '1');

  const { deleted, kept } = await box.down();

  expect(names()).toEqual([...others, 'disks/pvc-1']);
  expect(deleted.filter(({ kind }) => kind === 'forwarding rule').map(({ detail }) => detail)).toEqual([
    'of Service default/web',
    'of Service default/inner',
  ]);
  expect(kept.filter(({ name }) => name.startsWith('pvc-'))).toMatchObject([
    { name: 'pvc-1', detail: expect.stringContaining('the claim default/data') },
  ]);
});
