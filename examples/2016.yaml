# A sandbox scenario: a cluster from kube-up.sh in 2016, whose master is already upgraded.
cluster:
  madeBy: kube-up-2016
  version: v1.4.6
  masterVersion: v1.5.0
  nodes: 3
metadataLimit: 32768
bootSeconds: [0.5, 1.5]
manifests: [web.yaml]
