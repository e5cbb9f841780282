// How a cluster that `up` makes will boot. Nothing else has to know that this is kubeadm.
export { kubeadmTraits as newVmBoot } from './kubeadm/boot.ts';
export { kubeadmMetadata as renderMetadata, offlineMetadata, userSources } from './kubeadm/metadata.ts';
export { artifactsFor, pinDownloads, staleMirrorObjects, updateMirror } from './kubeadm/mirror.ts';
export { artifactsOf, type BootRecord, caHashOf, type ClusterFacts, storageUrlOf } from './kubeadm/record.ts';
export { newJoinToken } from './kubeadm/token.ts';
