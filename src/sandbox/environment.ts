import { join } from 'node:path';
import { shellQuote } from '../shell/quote.ts';
import type { World } from './world.ts';

const LOOPBACK = '127.0.0.1,localhost';

/** The variables that send every client to the sandbox. Nothing else does. */
export function environmentOf({ scenario, urls }: World, dir: string) {
  return {
    PROJECT: scenario.project,
    KUBE_GCE_ZONE: scenario.zone,
    ...(scenario.cluster &&
      scenario.cluster.name !== 'kubernetes' && { KUBE_GCE_INSTANCE_PREFIX: scenario.cluster.name }),
    KUBECONFIG: join(dir, 'kubeconfig'),
    KUBEROLL_RELEASE_URL: urls.release,
    KUBEROLL_REGISTRY: new URL(urls.registry).host,
    KUBEROLL_DOWNLOADS: urls.downloads,
    METADATA_SERVER_DETECTION: 'none',
    // Programs differ on which spelling wins, and Google's clients send even plain HTTP to this proxy.
    HTTPS_PROXY: urls.proxy,
    https_proxy: urls.proxy,
    NO_PROXY: LOOPBACK,
    no_proxy: LOOPBACK,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: `${urls.compute}/compute/v1/`,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE: `${urls.storage}/storage/v1/`,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER: `${urls.cloudresourcemanager}/`,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_IAM: `${urls.iam}/`,
    CLOUDSDK_AUTH_DISABLE_CREDENTIALS: 'true',
    // The rest keep gcloud from its user's own settings, and from calling anything but these APIs.
    CLOUDSDK_CONFIG: join(dir, 'gcloud'),
    CLOUDSDK_CORE_PROJECT: scenario.project,
    CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false',
    CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: 'true',
    CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: 'true',
    CLOUDSDK_SURVEY_DISABLE_PROMPTS: 'true',
    CLOUDSDK_COMPUTE_DISABLE_BATCH_REQUEST: 'true',
  };
}

export function asExports(env: Record<string, string>): string {
  return Object.entries(env)
    .map(([name, value]) => `export ${name}=${shellQuote(value)}\n`)
    .join('');
}
