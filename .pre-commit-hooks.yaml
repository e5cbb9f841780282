- id: kuberoll-lint
  name: kuberoll lint
  description: Check Compute Engine boot scripts for size, syntax, line ends and private keys.
  entry: kuberoll lint
  language: node
  types: [file]
  files: '(^|/)(startup|shutdown)([-_]script)?([-_.][^/]*)?\.sh(\.liquid)?$'

- id: kuberoll-lint-cluster
  name: kuberoll lint (cluster.yaml)
  description: Check every role of cluster.yaml as it would be sent.
  entry: kuberoll lint
  language: node
  pass_filenames: false
  files: '\.(ya?ml|sh|liquid)$'
