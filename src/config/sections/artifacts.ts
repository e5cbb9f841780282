import { z } from 'zod';
import { block, source, text } from '../values.ts';

const HOST = String.raw`[a-zA-Z0-9](?:[-a-zA-Z0-9.]*[a-zA-Z0-9])?(?::\d{1,5})?`;
const PATH = String.raw`(?:/[a-z0-9]+(?:[-._]+[a-z0-9]+)*)`;
const TAG = String.raw`\w[-.\w]{0,127}`;
const DIGEST = 'sha256:[0-9a-f]{64}';
// Without a dot or a port, a runtime takes the first part for a name on Docker Hub.
const IS_HOST = String.raw`(?=[^/]*[.:]|localhost(?:/|$))`;

const REGISTRY = 'must be a registry, such as mirror.example.com:5000 or mirror.example.com/k8s';
const registryHost = z
  .string(REGISTRY)
  .regex(new RegExp(`^(?:https?://)?${IS_HOST}${HOST}${PATH}*/?$`), REGISTRY);

const secret = z.union(
  [text, z.strictObject({ file: text }), z.strictObject({ env: text })],
  'must be text, { file: PATH } or { env: NAME }',
);

const registry = z
  .preprocess(
    (value) => (typeof value === 'string' ? { host: value } : value),
    block({
      host: registryHost,
      /** Plain HTTP. */
      insecure: z.boolean('must be true or false').optional(),
      ca: source.optional(),
      username: text.regex(/^[^:]*$/, 'must not hold a colon').optional(),
      password: secret.optional(),
    }),
  )
  .refine(
    ({ username, password }) => (username === undefined) === (password === undefined),
    'needs both username and password, or neither',
  )
  .transform(({ host, insecure, ...access }) => ({
    host: host.replace(/^https?:\/\/|\/$/g, ''),
    // As with Docker, a registry on loopback is taken to have no certificate.
    insecure:
      insecure ??
      (host.startsWith('http://') || (!access.ca && /^(localhost|127(\.\d+){3})(:|\/|$)/.test(host))),
    ...access,
  }));

const IMAGE = 'must be a full image name with its registry and a tag or digest';
const image = z
  .string(IMAGE)
  .regex(new RegExp(`^${IS_HOST}${HOST}${PATH}+(?::${TAG}|@${DIGEST}|:${TAG}@${DIGEST})$`), IMAGE)
  .optional();

const DOWNLOADS = 'must be an http or https URL with no credentials, query or fragment';
const downloads = z
  .string(DOWNLOADS)
  .refine((url) => /^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/.test(url) && URL.canParse(url), DOWNLOADS)
  .transform((url) => url.replace(/\/+$/, ''));

function pin(pattern: RegExp, example: string) {
  const message = `must be a version in quotes, such as "${example}"`;
  return z.string(message).regex(pattern, message).optional();
}

const RELEASE = /^v?\d+\.\d+\.\d+(-[a-z\d.]+)?$/;

export const artifactKeys = {
  registry: registry
    .optional()
    .describe(
      'A [mirror](air-gaps.md#naming-the-mirrors) for every image: a host, or a map with its CA and credentials.',
    ),
  images: block({
    'kube-apiserver': image,
    'kube-controller-manager': image,
    'kube-scheduler': image,
    'kube-proxy': image,
    coredns: image,
    pause: image,
    etcd: image,
    'cloud-controller-manager': image,
    'gcp-compute-persistent-disk-csi-driver': image,
    'csi-provisioner': image,
    'csi-attacher': image,
    'csi-resizer': image,
    'csi-node-driver-registrar': image,
    'cluster-autoscaler': image,
  }).describe('Single images to use exactly as written.'),
  downloads: downloads.optional().describe('The URL of a mirror for every file.'),
  pins: block({
    etcd: pin(RELEASE, '3.6.5-0'),
    coredns: pin(RELEASE, 'v1.12.1'),
    pause: pin(/^\d+\.\d+(\.\d+)?$/, '3.10'),
    containerd: pin(RELEASE, '2.3.4'),
    runc: pin(RELEASE, '1.4.3'),
    cni: pin(RELEASE, '1.9.1'),
  }).describe(
    'Versions of etcd, CoreDNS and the rest, in place of the [pinned ones](boot-scripts.md#pinned-versions).',
  ),
};

export type Registry = z.output<typeof registry>;
