import { z } from 'zod';
import { unique } from '../../core/collections.ts';
import { isRange, prefixLength } from '../../net/ranges.ts';
import { block, count, projectId, resourceName, text, toggle, zone } from '../values.ts';

// What `up` makes a cluster from. An upgrade takes all of this from the live cluster instead.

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
  network: block({
    name: resourceName.optional(),
    /** The host project of a Shared VPC. */
    project: projectId.optional(),
    /** An existing subnet, which is used as it is. */
    subnet: resourceName.optional(),
    /** Which of its secondary ranges is for pods. */
    podRangeName: resourceName.optional(),
    nodeRange: rangeOf(8, 28).optional(),
    podRange: rangeOf(8, 24).optional(),
    serviceRange: rangeOf(12, 28).optional(),
    dnsDomain: domain.optional(),
    /** No external addresses. */
    private: toggle.optional(),
    /** Whether to make a Cloud NAT for a private cluster that has none. */
    nat: toggle.optional(),
    // A rule with no source is open to all, so this list is never empty.
    apiSourceRanges: z.array(range).min(1, 'must not be empty').optional(),
    sshSourceRanges: z.array(range).optional(),
    /** Further names and addresses for the API's certificate. */
    apiNames: setOf(domain).optional(),
    /** Written to the kubeconfig. */
    proxyUrl: text
      .regex(/^(https?|socks5):\/\/[^\s/]+\/?$/, 'must be an http, https or socks5 URL')
      .optional(),
  }),
};

const ACCOUNT = "must be a service account's email address, or default";
const LABEL = 'must be up to 63 lowercase letters, digits, hyphens or underscores';

const vmKeys = {
  zones: setOf(zone)
    .refine((zones) => zones.length > 0, 'must not be empty')
    .optional(),
  serviceAccount: z
    .string(ACCOUNT)
    .regex(/^(default|[\w.-]+@[\w.-]+\.gserviceaccount\.com)$/, ACCOUNT)
    .optional(),
  preemptible: toggle.optional(),
  /** Network tags and labels, beside the cluster's own. */
  tags: setOf(resourceName).optional(),
  labels: z
    .record(
      z.string().regex(/^[a-z][-a-z\d_]{0,62}$/, `${LABEL}, a letter first`),
      z.coerce.string().regex(/^[-a-z\d_]{0,63}$/, LABEL),
    )
    .optional(),
};

export const masterInfrastructureKeys = {
  ...vmKeys,
  dataDiskSizeGb: count.refine((size) => size >= 10, 'must be at least 10').optional(),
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
  scopes: setOf(text.transform(scopeUrl)).optional(),
  localSsds: count.optional(),
  /** A larger pool is split into several groups. */
  maxPerGroup: count.optional(),
};
