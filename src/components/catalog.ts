import type { ComponentName } from '../release/components.ts';

// The built-in components. Their manifests are in templates/components/, and their images in release/components.ts.

export interface Component {
  /** Follows "the". */
  title: string;
  /** The DaemonSet on the masters, which is applied last and deleted last. While it exists, the component is installed. */
  controller: string;
  /** A DaemonSet on every node. */
  agent?: string;
  /** What the masters' account needs in the project. */
  roles: string[];
  /** What it needs besides, and no predefined role gives without much more. */
  customRole?: { id: string; title: string; includedPermissions: string[] };
  /** Compute Engine lets only a user of a VM's service account attach a disk to it. */
  actsAsNodes?: boolean;
}

export const CSI_DRIVER = 'pd.csi.storage.gke.io';

export const CATALOG: Record<ComponentName, Component> = {
  cloudController: {
    title: 'cloud controller',
    controller: 'cloud-controller-manager',
    roles: ['roles/compute.viewer', 'roles/compute.loadBalancerAdmin', 'roles/compute.securityAdmin'],
  },
  diskDriver: {
    title: 'disk driver',
    controller: 'disk-driver-controller',
    agent: 'disk-driver-node',
    roles: ['roles/compute.storageAdmin'],
    customRole: {
      id: 'kuberollDiskAttacher',
      title: 'kuberoll: attach disks',
      includedPermissions: ['get', 'attachDisk', 'detachDisk'].map((verb) => `compute.instances.${verb}`),
    },
    actsAsNodes: true,
  },
  autoscaler: {
    title: 'cluster autoscaler',
    controller: 'cluster-autoscaler',
    roles: ['roles/compute.viewer'],
    customRole: {
      id: 'kuberollGroupScaler',
      title: 'kuberoll: resize managed instance groups',
      includedPermissions: ['compute.instanceGroupManagers.update'],
    },
  },
};
