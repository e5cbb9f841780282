import { seededRandom } from '../../../src/sandbox/random.ts';
import { budget, daemonSet, deployment } from '../../sandbox/kubernetes/support/objects.ts';

const [HOST, ZONE] = ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'];
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const ZONES = ['us-central1-a', 'us-central1-b', 'us-central1-c'];

const term = (app, topologyKey) => ({ labelSelector: { matchLabels: { app } }, topologyKey });

/** A claim that is bound to a volume in one zone. */
function volumeIn(zone, name) {
  const [accessModes, size] = [['ReadWriteMany'], { storage: '1Gi' }];
  const required = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }],
  };
  const source = { nfs: { server: '127.0.0.1', path: '/' }, nodeAffinity: { required } };
  const [ofVolume, ofClaim] = [
    { accessModes, capacity: size, claimRef: { namespace: 'default', name }, ...source },
    { accessModes, resources: { requests: size }, volumeName: name },
  ];
  return [
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec: ofVolume },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec: ofClaim },
  ];
}

/** A small cluster, its workloads and a roll, all of which follow from the seed. Its nodes have two CPUs. */
export function randomCluster(seed) {
  const random = seededRandom(seed);
  const chance = (share) => random() < share;
  const oneOf = (...values) => values[Math.floor(random() * values.length)];
  // The first numbers of neighbouring seeds are alike.
  for (let spent = 0; spent < 8; spent++) random();

  const layout = oneOf({}, {}, {}, { zones: ZONES.slice(0, 2) }, { regional: true });
  const hasPool = chance(0.25);
  const cluster = {
    nodes: oneOf(2, 3, 3, 4, 4, 5),
    ...layout,
    groups: hasPool ? [{ name: 'kubernetes-batch-group', size: oneOf(1, 2), boot: 'kube-env' }] : [],
  };
  const [maxSurge, maxUnavailable] = oneOf(
    [1, 0],
    [1, 0],
    [1, 0],
    [1, 0],
    [2, 0],
    [1, 1],
    [0, 1],
    [0, 1],
    [0, 2],
  );
  const byHand = {
    /** How many nodes someone has labelled with kubectl. */
    labelled: chance(0.2) ? oneOf(1, 2, Infinity) : 0,
    isOneTainted: chance(0.08),
    isOneCordoned: chance(0.08),
  };

  function randomApp(name, earlier) {
    const spec = { terminationGracePeriodSeconds: 1 };
    const [apart, together, spread] = [[], [], []];
    const domain = () => (Object.keys(layout).length > 0 ? oneOf(HOST, ZONE) : HOST);
    if (chance(0.25)) apart.push(term(name, domain()));
    if (earlier && chance(0.12)) apart.push(term(earlier, HOST));
    else if (earlier && chance(0.15)) together.push(term(earlier, domain()));
    if (chance(0.25)) {
      const nodeTaintsPolicy = oneOf('Ignore', 'Ignore', 'Honor');
      const maxSkew = oneOf(1, 1, 2);
      spread.push({ ...term(name, domain()), maxSkew, nodeTaintsPolicy, whenUnsatisfiable: 'DoNotSchedule' });
    }
    spec.affinity = { podAntiAffinity: { [REQUIRED]: apart }, podAffinity: { [REQUIRED]: together } };
    spec.topologySpreadConstraints = spread;
    if (byHand.labelled && chance(0.4)) spec.nodeSelector = { disk: 'ssd' };
    else if (hasPool && chance(0.3)) spec.nodeSelector = { pool: oneOf('batch', 'minion') };
    if (byHand.isOneTainted && chance(0.5)) spec.tolerations = [{ key: 'dedicated', operator: 'Exists' }];
    const storage = chance(0.08) ? volumeIn(ZONES[1], `${name}-${seed}`) : [];
    if (storage[0])
      spec.volumes = [{ name: 'data', persistentVolumeClaim: { claimName: `${name}-${seed}` } }];

    const requests = {
      cpu: oneOf('100m', '100m', '250m', '250m', '500m', '800m', '1200m'),
      memory: oneOf('256Mi', '1Gi', '2Gi'),
    };
    const workload = deployment(name, oneOf(1, 2, 2, 3, 3, 4, 6), { requests, spec });
    if (chance(0.12))
      workload.spec.template.spec.containers[0].ports = [{ containerPort: 80, hostPort: oneOf(80, 443) }];
    const rule = oneOf(
      { maxUnavailable: 1 },
      { maxUnavailable: 1 },
      { minAvailable: 1 },
      { minAvailable: '50%' },
    );
    return { name, storage, workload, pdb: chance(0.5) ? budget(name, rule) : undefined };
  }

  const names = ['a', 'b', 'c', 'd', 'e'].slice(0, oneOf(2, 3, 3, 4, 5));
  return {
    cluster,
    limits: { maxSurge, maxUnavailable, strategy: chance(0.1) ? 'blue-green' : 'rolling' },
    machineType: chance(0.12) ? oneOf('n1-standard-1', 'e2-standard-4') : undefined,
    byHand,
    daemons: chance(0.4) ? [daemonSet('agent', { requests: { cpu: '200m' } })] : [],
    apps: names.map((name, at) => randomApp(name, oneOf(...names.slice(0, at)))),
    /** Otherwise each app is scaled down to the replicas that fit. */
    keepsPending: chance(0.15),
  };
}
