// What two clusters that were made from the same file must have in common, from the sandbox's own state.
import { byName, rollAnnotationsOn } from './views.ts';

const OF_ONE_RESOURCE =
  /^(id|kind|creationTimestamp|fingerprint|labelFingerprint|last\w+Timestamp|users|status|kuberoll-stamp|kuberoll-template)$/;
const AROUND_THE_VMS =
  `addresses backendServices firewalls forwardingRules healthChecks instanceGroups networks
  routers subnetworks`.split(/\s+/);

const isEmpty = (value) =>
  value === undefined || (typeof value === 'object' && Object.keys(value).length === 0);

function stripped(value) {
  if (Array.isArray(value)) return value.map(stripped);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value)
    .filter(([key]) => !OF_ONE_RESOURCE.test(key))
    .map(([key, item]) => [key, stripped(item)]);
  return Object.fromEntries(entries.filter(([, item]) => !isEmpty(item)));
}

/** Each reserved address by its name, since which one a cluster is given is chance. */
function namer(box) {
  const names = new Map(box.list('addresses').map(({ address, name }) => [address, `<${name}>`]));
  return (text) => text.replace(/\b\d+\.\d+\.\d+\.\d+\b(?!\/)/g, (address) => names.get(address) ?? address);
}

/** The words of a value in order, since lists of addresses are sorted by address. */
function metadataOf(box, vm, named) {
  const values = Object.entries(box.metadata(vm)).filter(([key]) => key !== 'kuberoll-join-token');
  const words = (text) =>
    named(text)
      .replace(/sha256:\w{64}/g, '')
      .replace(/localhost:\d+|127\.0\.0\.1:\d+/g, '')
      .split(/[\s",[\]]+/)
      .sort(byName)
      .join(' ');
  return Object.fromEntries(values.map(([key, text]) => [key, words(text)]));
}

function machineOf(box, vm, named) {
  const { name, selfLink, metadata, disks, networkInterfaces, ...rest } = vm;
  const isMaster = name.includes('-master');
  const [{ networkIP, accessConfigs = [], subnetwork }] = networkInterfaces;
  const node = box.nodeOf(name);
  const { 'created-by': _, 'instance-template': __, ...ofBoot } = metadataOf(box, vm, named);
  return {
    name: isMaster ? name : name.replace(/-\w+$/, ''),
    ...rest,
    metadata: ofBoot,
    disks: disks.map(({ source, type }) => {
      const {
        sizeGb,
        sourceImage,
        labels,
        type: diskType,
        diskEncryptionKey,
      } = box.list('disks').find((disk) => disk.selfLink === source) ?? {};
      return { type, sizeGb, sourceImage, labels, diskType, diskEncryptionKey };
    }),
    subnetwork,
    addresses: isMaster ? [networkIP, accessConfigs[0]?.natIP] : accessConfigs.length,
    isBalanced: [...box.world.compute.memberships.values()].some((group) => group.has(selfLink)),
    node: node && {
      version: node.status.nodeInfo.kubeletVersion,
      labels: { ...node.metadata.labels, 'kubernetes.io/hostname': undefined },
      taints: node.spec.taints,
      isCordoned: Boolean(node.spec.unschedulable),
      leftovers: rollAnnotationsOn(node),
    },
  };
}

/** It leaves out what is kept for a rollback: former templates, backups, and the grants of former accounts. */
export function shapeOf(box) {
  const named = namer(box);
  const sorted = (items) =>
    items
      .map((item) => JSON.parse(named(JSON.stringify(stripped(item)))))
      .sort((a, b) => byName(`${a.name} ${a.zone}`, `${b.name} ${b.zone}`));
  const inOrder = ({ backends, ...resource }) => ({
    ...resource,
    backends: backends?.map(({ group }) => group).sort(byName),
  });
  return {
    ...Object.fromEntries(AROUND_THE_VMS.map((kind) => [kind, sorted(box.list(kind).map(inOrder))])),
    groups: sorted(
      box
        .list('instanceGroupManagers')
        .map(({ name, zone, targetSize, updatePolicy }) => ({ name, zone, targetSize, updatePolicy })),
    ),
    machines: sorted(box.list('instances').map((vm) => machineOf(box, vm, named))),
    disks: box.list('disks').length,
    nodes: box.cluster.list('nodes').length,
    etcdMembers: box.cluster.etcd.members.length,
  };
}
