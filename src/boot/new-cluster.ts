// How a cluster that `up` makes will boot. Nothing else has to know that this is kubeadm.
export { kubeadmTraits as newVmBoot } from './kubeadm/boot.ts';
export { checkFirstEtcd } from './kubeadm/etcd.ts';
export { featuresOf } from './kubeadm/features.ts';
export { firstMetadata as renderMetadata, offlineMetadata, userSources } from './kubeadm/metadata.ts';
export {
  artifactsFor,
  componentImages,
  pinDownloads,
  probeMirror,
  staleMirrorObjects,
  updateMirror,
} from './kubeadm/mirror.ts';
export { obsoleteSettings, userSettings } from './kubeadm/obsolete.ts';
export { artifactsOf, type BootRecord, caHashOf, type ClusterFacts, storageUrlOf } from './kubeadm/record.ts';
export { newJoinToken } from './kubeadm/token.ts';
