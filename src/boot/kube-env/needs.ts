import { unique, when } from '../../core/collections.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import type { MetadataValue } from '../../metadata/value.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { syntaxError } from '../../shell/syntax.ts';
import { unpack } from '../../shell/unpack.ts';
import { requiredVariables } from '../../shell/variables.ts';

/** What a VM will boot with. */
export interface Provisions {
  role: Role;
  env: Map<string, string>;
  metadataKeys: string[];
}

/** What a new boot script needs and will not find. What the `former` one needs too must come from somewhere else. */
export function unmetNeeds(script: MetadataValue, former: string, provisions: Provisions): Finding[] {
  const running = unpack(former) ?? former;
  return [lackingVariables, lackingProviderVariables, lackingKeys, lackingFiles].flatMap((check) =>
    check(script, provisions, running),
  );
}

const SET_IT = 'under `kubeEnv` for the pool or the masters in cluster.yaml.';

const variablesOf = (script: string) =>
  script.startsWith('#!') && !syntaxError(script) ? requiredVariables(script) : [];

function lackingVariables({ key, text }: MetadataValue, { env }: Provisions, former: string): Finding[] {
  const unset = variablesOf(text).filter((name) => !env.has(name));
  const known = unset.length > 0 ? variablesOf(former) : [];
  const lacking = unset.filter((name) => !known.includes(name));
  const message = `The new ${key} reads ${listed(lacking, 20)}, which kube-env does not set.`;
  return when(
    lacking.length > 0,
    warning('kube-env-variable', message, `If the VM needs it, set it ${SET_IT}`),
  );
}

/** The scripts of 1.28 to 1.30 read these with no default, but only where the credential provider is on. */
function lackingProviderVariables({ key, text }: MetadataValue, { env }: Provisions): Finding[] {
  if (env.get('ENABLE_AUTH_PROVIDER_GCP') !== 'true') return [];
  const read = unique(text.match(/(?<=\$\{)AUTH_PROVIDER_GCP_\w+(?=\})/g) ?? []);
  const lacking = read.filter((name) => !env.has(name) && !text.includes(`${name}=`));
  const message = `The new ${key} installs the image credential provider from ${listed(lacking, 20)}, which kube-env does not set.`;
  const remedy = `Take each from that release's cluster/gce/config-common.sh, and set it ${SET_IT}`;
  return when(lacking.length > 0, error('kube-env-variable', message, remedy));
}

const keysOf = (script: string) =>
  unique(script.match(/(?<=computeMetadata\/v1\/instance\/attributes\/)[-\w]+/g) ?? []);

function lackingKeys(
  { key, text }: MetadataValue,
  { role, metadataKeys }: Provisions,
  former: string,
): Finding[] {
  const known = [...metadataKeys, ...keysOf(former)];
  return keysOf(text)
    .filter((name) => !known.includes(name) && (role === 'master' || !name.startsWith('kube-master-')))
    .map((name) => {
      const message = `The new ${key} fetches the metadata key ${name}, which the ${role}s do not have.`;
      const how = `under \`metadata\` in cluster.yaml, or with --metadata-from-file ${name}=FILE.`;
      // Some releases do without the other keys. None does without this one.
      return name === 'kube-master-certs'
        ? error('metadata-key', message, `Give it, as a YAML mapping with the cluster's CA_KEY, ${how}`)
        : warning('metadata-key', message, `If they need it, give it ${how}`);
    });
}

const PUBLISHED = /^https:\/\/(dl\.k8s\.io|storage\.googleapis\.com\/(kubernetes-release|k8s-release-dev))\//;

/** cloud-provider-gcp's script takes its own programs out of the server tarball, where only its own build puts them. */
function lackingFiles({ key, text, file = key }: MetadataValue, { env }: Provisions): Finding[] {
  const files = unique(
    text.match(/(?<=\$\{src_dir\}\/)(auth-provider-gcp|cloud-controller-manager\.tar)/g) ?? [],
  );
  const url = env.get('SERVER_BINARY_TAR_URL') ?? '';
  if (files.length === 0 || url.includes('/kubernetes-staging-')) return [];
  const message = `${file} needs ${listed(files)} from the server tarball, which no published release has.`;
  const remedy = "Unset KUBE_ROOT to boot from the release's own scripts, or boot that checkout's own build.";
  // A site of the user's may hold such a build.
  return [(PUBLISHED.test(url) ? error : warning)('no-script', message, remedy)];
}
