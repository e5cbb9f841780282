import type { Spec } from '../config/spec.ts';
import { nodeTag } from '../gce/names.ts';
import { CLUSTER_LABEL } from '../gce/ownership.ts';
import { locate, nameOf } from '../gce/paths.ts';
import { refusesDisk, seriesOf } from '../gce/series.ts';
import type { KubeReader } from '../kube/client.ts';
import type { ObjectMeta } from '../kube/types.ts';
import type { ComponentName } from '../release/components.ts';
import { COMPONENT_LABEL, type Settings } from './render.ts';

/** What the components have to know of the cluster around them. */
export interface Surroundings {
  /** Paths. */
  network: string;
  subnet: string;
  /** The groups of the pools that have `autoscaling`, by their paths. */
  groups: { path: string; min: number; max: number }[];
  /** Those of the pools. */
  machineTypes: string[];
}

const STORAGE_CLASSES = [
  { name: 'standard-rwo', type: 'pd-balanced' },
  { name: 'hyperdisk-balanced-rwo', type: 'hyperdisk-balanced' },
];

/** `kube` is absent where the API cannot be asked yet. */
export async function settingsFor(
  name: ComponentName,
  spec: Spec,
  { network, subnet, groups, machineTypes }: Surroundings,
  kube?: KubeReader,
): Promise<Settings> {
  switch (name) {
    case 'cloudController':
      return {
        cluster: spec.name,
        project: spec.project,
        networkProject: locate(network).project,
        network: nameOf(network),
        subnet: nameOf(subnet),
        nodeTag: nodeTag(spec.name),
      };
    case 'diskDriver': {
      const usual = kube && (await hasOtherDefault(kube)) ? undefined : defaultClass(machineTypes);
      return {
        diskLabel: `${CLUSTER_LABEL}=${spec.name}`,
        storageClasses: STORAGE_CLASSES.map((one) => ({ ...one, isDefault: one === usual })),
      };
    }
    case 'autoscaler':
      return { groups: groups.map(({ path, ...bounds }) => ({ ...bounds, url: groupUrl(path) })) };
  }
}

/** The autoscaler knows a managed group by the URL of its instance group. */
const groupUrl = (path: string) =>
  `https://www.googleapis.com/compute/v1/${path.replace('/instanceGroupManagers/', '/instanceGroups/')}`;

/** The first whose disks every pool can attach. */
function defaultClass(machineTypes: string[]) {
  const series = machineTypes.flatMap((type) => seriesOf(type) ?? []);
  const suitsAll = ({ type }: { type: string }) => !series.some((one) => refusesDisk(one, type));
  return STORAGE_CLASSES.find(suitsAll) ?? STORAGE_CLASSES[0];
}

/** Of two defaults the newer wins, so ours would take the user's claims. */
async function hasOtherDefault(kube: KubeReader): Promise<boolean> {
  const classes = await kube.list<{ metadata: ObjectMeta }>('/apis/storage.k8s.io/v1/storageclasses');
  return classes.some(
    ({ metadata: { labels, annotations } }) =>
      annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true' && !labels?.[COMPONENT_LABEL],
  );
}
