import { load } from 'js-yaml';

export const GROUP = 'kubernetes-minion-group';
export const MASTER = 'kubernetes-master';
export const BUCKET = 'demo-kuberoll';
export const DELETION = /^DELETE \S+\/instances\//;
export const CREATION = /^POST \S+\/instances\?/;

const KINDS = `addresses backendServices disks firewalls forwardingRules healthChecks instanceGroupManagers
  instanceGroups instances instanceTemplates networks routers routes subnetworks targetPools`.split(/\s+/);

export const byName = (a, b) => (a < b ? -1 : 1);
const namesOf = (resources) => resources.map(({ name }) => name).sort(byName);

/** Questions about the cluster in a sandbox, answered from the sandbox's own state. */
export function clusterViews(box) {
  const { compute } = box.world;
  const masters = () =>
    box
      .list('instances')
      .filter(({ name }) => name.includes('-master'))
      .sort((a, b) => byName(a.name, b.name));
  const nodes = () => box.cluster.list('nodes').filter(({ metadata }) => !metadata.name.includes('master'));
  const nodeOf = (name) => box.cluster.get('nodes', name);
  const etcdMember = (name) =>
    box.cluster.etcd.members.find((member) => member.name.replace(/^etcd-/, '') === name);
  const countVms = () => [...compute.groups.values()].reduce((total, { members }) => total + members.size, 0);
  let peakVms = 0;
  box.after(/^POST/, () => void (peakVms = Math.max(peakVms, countVms())), Infinity);

  return {
    masters,
    /** Every Node but the masters'. */
    nodes,
    nodeOf,
    etcdMember,
    etcdMemberIds: () => box.cluster.etcd.members.map(({ id }) => id),
    namesOf: (kind) => namesOf(box.list(kind)),
    /** The VMs of a group, in the order in which they are replaced. */
    vmNames: (group = GROUP) => namesOf(box.members(group)),
    /** Of all groups together, since each group's own peak may come at another time. */
    peakVms: () => peakVms,
    nodeVersions: () =>
      nodes()
        .map(({ status }) => status.nodeInfo.kubeletVersion)
        .sort(byName),
    masterVersions: () => masters().map(({ name }) => nodeOf(name)?.status.nodeInfo.kubeletVersion),
    cordoned: () =>
      nodes()
        .filter(({ spec }) => spec.unschedulable)
        .map(({ metadata }) => metadata.name),
    kubeEnv: (name = MASTER) => load(box.metadata(box.get('instances', name))['kube-env']),
    ledger: () => box.cluster.ledger.report(),
    /** The writes that could change the cluster, as `METHOD path`. */
    changes: () =>
      ['compute', 'kubernetes', 'etcd']
        .flatMap((api) => box.writes(api))
        .map(({ method, path }) => `${method} ${path}`),
    objectNames: (bucket = BUCKET) => [...(box.buckets.get(bucket)?.objects.keys() ?? [])].sort(byName),
    objectText: (name) => box.buckets.get(BUCKET).objects.get(name).content.toString(),
    /** Every resource, service account and bucket, to compare before and after. */
    inventory: () =>
      [
        ...KINDS.flatMap((kind) =>
          box.list(kind).map(({ selfLink }) => selfLink.replace(/.*\/projects\/demo\//, '')),
        ),
        ...compute.project.accounts.keys(),
        ...box.buckets.keys(),
      ].sort(byName),
    /** What must be the same after a master has been replaced. */
    masterIdentities: () =>
      masters().map(({ name, selfLink, networkInterfaces: [nic], disks }) => ({
        name,
        addresses: [nic.networkIP, nic.accessConfigs?.[0].natIP, nic.aliasIpRanges?.[0].ipCidrRange],
        disk: box.get(
          'disks',
          disks
            .find(({ deviceName }) => deviceName === 'master-pd')
            .source.split('/')
            .pop(),
        ).id,
        member: etcdMember(name).id,
        balanced: [...compute.memberships.values()].some((group) => group.has(selfLink)),
      })),
  };
}

/** The annotations and taints that a roll puts on a Node, and must take off again. */
export function rollAnnotationsOn(node) {
  const { annotations = {} } = node.metadata;
  const keys = [...Object.keys(annotations), ...(node.spec.taints ?? []).map(({ key }) => `taint ${key}`)];
  return keys.filter((key) =>
    /kuberoll\.dev\/(outdated|cordon|spare)|scale-down-disabled|alpha.kubernetes.io\/taints/.test(key),
  );
}
