import { settingsOf } from './settings.ts';
import { isOld, minorOf } from './versions.ts';

// Stand-ins for a release's boot scripts. Nothing runs them: they are there to be as large as the real ones
// (over 32,768 bytes until their comments go), to read kube-env as those do, and to be awkward to minify.

const opening = (version: string) => `#!/bin/bash

# A stand-in for the boot script of Kubernetes ${version}, served by the kuberoll sandbox.

set -o errexit
set -o nounset
set -o pipefail

# The tarballs must be of this minor version or a later one.
readonly SCRIPT_MINOR=${minorOf(version)}
readonly SETTINGS_DIR=/etc/kubernetes/settings

function load-kube-env() {
  # Each line of kube-env becomes a shell variable.
  local -r url=http://metadata.google.internal/computeMetadata/v1/instance/attributes/kube-env
  curl --fail --silent --header 'Metadata-Flavor: Google' "\${url}" >/var/cache/kube-env.yaml
  eval "$(sed -e 's/^\\([A-Z0-9_]*\\): */\\1=/' /var/cache/kube-env.yaml)"
}

function fetch-tarball() {
  local -r hash="$1"
  local url
  # The second argument is a list of mirrors, tried in turn.
  for url in \${2//,/ }; do
    curl --fail --location --output "\${url##*/}" "\${url}" || continue # on to the next mirror
    echo "\${hash}  \${url##*/}" | ${isOld(version) ? 'sha1sum' : 'sha512sum'} --check && return
  done
  echo "## no mirror had a good copy of $2" >&2
  return 1
}

function write-health-check() {
  cat <<'EOF' >/usr/local/bin/node-health
#!/bin/sh
# This comment belongs to the file being written, and must survive.
exec curl --fail --silent http://127.0.0.1:10248/healthz
EOF
  chmod +x /usr/local/bin/node-health
}
`;

const functionName = (key: string) => `record-${key.toLowerCase().replaceAll('_', '-')}`;

const recorder = (key: string) => `
# Saves ${key} where the node's services look for it.
# The script runs at every boot, so a file that already says the same is left
# alone, and nothing that watches it is restarted.
function ${functionName(key)}() {
  local -r file="\${SETTINGS_DIR}/${key.toLowerCase()}.yaml"
  local -r draft="$(mktemp "\${file}.XXXXXX")"

  # A quote inside a YAML string is written twice.
  cat <<EOF >"\${draft}"
name: ${key}
value: '$(echo "$${key}" | sed -e "s/'/''/g")'
EOF

  if [[ -e "\${file}" ]] && cmp --silent "\${draft}" "\${file}"; then
    # Nothing has changed since the last boot.
    rm --force "\${draft}"
    return
  fi

  # Moved into place, so that no reader sees half a file.
  chmod 0644 "\${draft}"
  mv --force "\${draft}" "\${file}"
  echo "== Recorded ${key} in \${file##*/} =="
}
`;

const IDENTITY = [
  'INSTANCE_PREFIX',
  'NODE_INSTANCE_PREFIX',
  'NODE_TAGS',
  'CLUSTER_IP_RANGE',
  'KUBERNETES_MASTER_NAME',
  'KUBERNETES_MASTER',
  'ENV_TIMESTAMP',
];

function configureScript(version: string, tarballs: string[]): string {
  const keys = [...Object.keys(settingsOf(version)), ...IDENTITY];
  const steps = [
    'load-kube-env',
    'mkdir --parents "${SETTINGS_DIR}"',
    ...tarballs.map((name) => `fetch-tarball "\${${name}_TAR_HASH}" "\${${name}_TAR_URL}"`),
    ...keys.map(functionName),
    'write-health-check',
    'systemctl start kubelet',
  ];
  return `${opening(version)}${keys.map(recorder).join('')}\n${steps.join('\n')}\n`;
}

const MASTER_CERTS = `if [[ "\${KUBERNETES_MASTER:-}" == true ]]; then
  curl --fail --output /var/cache/kube-master-certs.yaml --header 'Metadata-Flavor: Google' \\
    http://metadata.google.internal/computeMetadata/v1/instance/attributes/kube-master-certs
fi
`;

/** The Container-Optimized OS script of 2016 was a small one. */
const smallScript = (version: string) => `${opening(version)}
load-kube-env
${minorOf(version) < 6 ? '' : MASTER_CERTS}fetch-tarball "\${SERVER_BINARY_TAR_HASH}" "\${SERVER_BINARY_TAR_URL}"
fetch-tarball "\${KUBE_MANIFESTS_TAR_HASH}" "\${KUBE_MANIFESTS_TAR_URL}"
write-health-check
`;

const cloudConfig = (version: string, role: string) => `#cloud-config

# A stand-in for the ${role} configuration of Kubernetes ${version}.
write_files:
  - path: /etc/systemd/system/kube-${role}-installation.service
    permissions: 0644
    content: |
      [Service]
      Type=oneshot
      # The script is the metadata value configure-sh.
      ExecStart=/home/kubernetes/bin/configure.sh

runcmd:
  - systemctl daemon-reload
  - systemctl start kube-${role}-installation.service
`;

const smallJob = (version: string, job: string, command: string) =>
  `#!/bin/bash\n\n# A stand-in from Kubernetes ${version}: ${job}.\n${command}\n`;

/** By path under `cluster/gce/`. */
export function bootScripts(version: string): Record<string, string> {
  const configs = {
    'gci/node.yaml': cloudConfig(version, 'node'),
    'gci/master.yaml': cloudConfig(version, 'master'),
  };
  if (isOld(version)) {
    const configureVm = configureScript(version, ['SERVER_BINARY', 'SALT']);
    return { ...configs, 'configure-vm.sh': configureVm, 'gci/configure.sh': smallScript(version) };
  }
  return {
    ...configs,
    'gci/configure.sh': configureScript(version, ['SERVER_BINARY', 'KUBE_MANIFESTS']),
    'gci/shutdown.sh': smallJob(version, 'gives pods time to stop', 'sleep 30'),
    'gci/kube-master-internal-route.sh': smallJob(version, 'routes the alias address', 'ip route show'),
  };
}
