- id: kuberoll-lint
  name: kuberoll lint
  description: Check Compute Engine boot scripts for size, syntax, line ends and private keys.
  entry: scripts/hook.sh lint
  language: script
  require_serial: true
  types: [file]
  files: '(^|/)(startup|shutdown)([-_]script)?([-_.][^/]*)?\.sh(\.liquid)?$'

- id: kuberoll-lint-cluster
  name: kuberoll lint (cluster.yaml)
  description: Check every role of cluster.yaml as it would be sent.
  entry: scripts/hook.sh lint
  language: script
  require_serial: true
  pass_filenames: false
  files: '\.(ya?ml|sh|liquid)$'
