# A sandbox scenario: a cluster that `kuberoll up` made.
cluster:
  madeBy: kuberoll
  version: v1.33.4
  nodes: 2
