import { z } from 'zod';
import { block, count, source } from '../values.ts';

const ENDPOINT = 'must be a client URL with its port, such as https://10.0.0.11:2379';
const endpoint = z
  .string(ENDPOINT)
  .refine((url) => /^https?:\/\/[^\s/?#@]+:\d+\/?$/.test(url) && URL.canParse(url), ENDPOINT)
  .transform((url) => url.replace(/\/$/, ''));

export const etcdKeys = {
  etcd: block({
    /** Where etcd does not run on the masters, or cannot be reached through them. */
    endpoints: z.array(endpoint, 'must be a list of URLs').default([]),
    ca: source.optional(),
    cert: source.optional(),
    key: source.optional(),
    /** How many backups are kept. */
    keep: count.refine((backups) => backups >= 1, 'must be at least 1').default(5),
  }).refine(
    ({ cert, key }) => (cert === undefined) === (key === undefined),
    'needs both cert and key, or neither',
  ),
};
