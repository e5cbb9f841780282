/** A kube-up cluster that the first release can take to 1.34, as the golden files were recorded on it. */
export const KUBE_UP_2026 = {
  madeBy: 'kube-up-2026',
  masterDebugging: true,
  kubeEnv: {
    KUBELET_ARGS:
      "--v=2 --cloud-provider=external --node-labels='tier=general' --cert-dir=/var/lib/kubelet/pki/",
  },
};
