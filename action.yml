name: kuberoll lint
description: Check Compute Engine startup scripts, cloud-init user data and other metadata, offline.
branding:
  icon: check-circle
  color: blue

inputs:
  files:
    description: What to check, one on each line, as a path, a pattern or KEY=FILE. Without it, every role of cluster.yaml.
    default: ''
  config:
    description: The cluster file, if it is not cluster.yaml.
    default: ''
  limit:
    description: The most bytes in one metadata value, if not 32768.
    default: ''
  minify:
    description: Measure what kuberoll would send, not the files as they are.
    default: 'false'
  strict:
    description: Fail on warnings too.
    default: 'false'
  sarif-file:
    description: Also write the findings to this file, for code scanning.
    default: ''

runs:
  using: composite
  steps:
    - name: Lint the metadata
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        INPUT_FILES: ${{ inputs.files }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_LIMIT: ${{ inputs.limit }}
        INPUT_MINIFY: ${{ inputs.minify }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
