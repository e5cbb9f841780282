import { z } from 'zod';
import { unique } from '../../core/collections.ts';
import { isRange, prefixLength } from '../../net/ranges.ts';
import { block, count, projectId, resourceName, text, toggle, zone } from '../values.ts';
import { masterHardwareKeys, poolHardwareKeys } from './machine.ts';

// What `up` and `apply` make a cluster from. An upgrade takes all of this from the live cluster instead.

const RANGE = 'must be an IPv4 range that starts at its first address, such as 10.64.0.0/14';
const range = z.string(RANGE).refine(isRange, { message: RANGE, abort: true });

function rangeOf(largest: number, smallest: number) {
  const fits = (value: string) => prefixLength(value) >= largest && prefixLength(value) <= smallest;
  return range.refine(fits, `must be from a /${largest} to a /${smallest}`);
}

const DOMAIN = 'must be a DNS name in lower case';
const domain = z.string(DOMAIN).regex(/^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/, DOMAIN);

const setOf = <Item extends z.ZodType<string>>(item: Item) =>
  z.array(item).transform((items) => unique(items));

export const infrastructureKeys = {
  deletionProtection: toggle
    .optional()
    .describe(
      '`down` refuses, whatever file it is given, until an `apply` [takes this away](day-2.md#deletion-protection).',
    ),
  components: block({
    cloudController: toggle
      .optional()
      .describe("Google's [cloud controller](components.md#load-balancers), for `LoadBalancer` Services."),
    diskDriver: toggle
      .optional()
      .describe("Google's [persistent disk driver](components.md#disks), with a default StorageClass."),
  }),
  network: block({
    name: resourceName.optional().describe('The VPC, which is made if it does not exist. Default `default`.'),
    project: projectId
      .optional()
      .describe('The host project of a Shared VPC, which then gets the subnet, NAT and firewall rules.'),
    subnet: resourceName
      .optional()
      .describe('An existing subnet, used as it is. It needs a secondary range. Default: a new one.'),
    podRangeName: resourceName
      .optional()
      .describe('Which of its secondary ranges is for pods. Default: its only one.'),
    nodeRange: rangeOf(8, 28)
      .optional()
      .describe(
        "The nodes' IP range. Default `10.40.0.0/22`, or the next that is free. It doubles above 1000, 2000 and 4000 nodes.",
      ),
    podRange: rangeOf(8, 24)
      .optional()
      .describe(
        "The pods' IP range. Default `10.64.0.0/14`, or the next that is free. It doubles at the same sizes.",
      ),
    serviceRange: rangeOf(12, 28)
      .optional()
      .describe("The Services' IP range. Default `10.0.0.0/16`, or the next that hides no subnet."),
    dnsDomain: domain.optional().describe("The cluster's DNS domain. Default `cluster.local`."),
    private: toggle
      .optional()
      .describe('Give nothing an external address: a [private cluster](air-gaps.md#private-clusters).'),
    nat: toggle
      .optional()
      .describe(
        'Whether a private cluster gets a Cloud NAT. Default: unless all that it boots from is mirrored.',
      ),
    // A rule with no source is open to all, so this list is never empty.
    apiSourceRanges: z
      .array(range)
      .min(1, 'must not be empty')
      .optional()
      .describe('Who may reach the API. Default: anywhere; for a private cluster, the RFC 1918 ranges.'),
    sshSourceRanges: z
      .array(range)
      .optional()
      .describe('Who may reach SSH. Default: Identity-Aware Proxy. An empty list makes no rule.'),
    apiNames: setOf(domain).optional().describe("Further DNS names for the API's certificate."),
    proxyUrl: text
      .regex(/^(https?|socks5):\/\/[^\s/]+\/?$/, 'must be an http, https or socks5 URL')
      .optional()
      .describe('Written to the kubeconfig as `proxy-url`.'),
  }),
};

const ACCOUNT = "must be a service account's email address, or default";
const LABEL = 'must be up to 63 lowercase letters, digits, hyphens or underscores';

const vmKeys = {
  zones: setOf(zone)
    .refine((zones) => zones.length > 0, 'must not be empty')
    .optional()
    .describe("Zones of the cluster's region to spread over. Default: `zone`."),
  serviceAccount: z
    .string(ACCOUNT)
    .regex(/^(default|[\w.-]+@[\w.-]+\.gserviceaccount\.com)$/, ACCOUNT)
    .optional()
    .describe("An account's email address, or `default`. Default: a new one."),
  preemptible: toggle.optional().describe('Whether the VMs are preemptible.'),
  tags: setOf(resourceName).optional().describe("Network tags, beside the cluster's own."),
  labels: z
    .record(
      z.string().regex(/^[a-z][-a-z\d_]{0,62}$/, `${LABEL}, a letter first`),
      z.coerce.string().regex(/^[-a-z\d_]{0,63}$/, LABEL),
    )
    .optional()
    .describe("Compute Engine labels, beside the cluster's own."),
};

export const masterInfrastructureKeys = {
  ...vmKeys,
  ...masterHardwareKeys,
  dataDiskSizeGb: count
    .refine((size) => size >= 10, 'must be at least 10')
    .optional()
    .describe("The size of etcd's `pd-ssd` disk. Default 20."),
};

const SCOPE_ALIASES: Record<string, string> = {
  'compute-ro': 'compute.readonly',
  'compute-rw': 'compute',
  'logging-write': 'logging.write',
  'monitoring-read': 'monitoring.read',
  'monitoring-write': 'monitoring.write',
  'service-control': 'servicecontrol',
  'service-management': 'service.management.readonly',
  'sql-admin': 'sqlservice.admin',
  'storage-full': 'devstorage.full_control',
  'storage-ro': 'devstorage.read_only',
  'storage-rw': 'devstorage.read_write',
  trace: 'trace.append',
  'userinfo-email': 'userinfo.email',
};

/** The URL of an access scope, from that or from gcloud's name for it. */
export function scopeUrl(scope: string): string {
  return scope.includes('/') ? scope : `https://www.googleapis.com/auth/${SCOPE_ALIASES[scope] ?? scope}`;
}

export const poolInfrastructureKeys = {
  ...vmKeys,
  ...poolHardwareKeys,
  scopes: setOf(text.transform(scopeUrl))
    .optional()
    .describe('Access scopes. Default `storage-ro`, `logging-write` and `monitoring`.'),
  autoscaling: z
    .strictObject({ min: count, max: count }, 'must be { min: N, max: N }')
    .refine(({ min, max }) => min <= max && max > 0, 'needs a max of at least 1, and of at least its min')
    .optional()
    .describe(
      '`min` and `max` nodes, in all zones together, for the [cluster autoscaler](components.md#autoscaling).',
    ),
  localSsds: count.optional().describe('Local SSDs to attach. They are not mounted.'),
  maxPerGroup: count.optional().describe('A larger pool is split into several groups. Default 1000.'),
};
