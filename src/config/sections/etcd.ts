import { z } from 'zod';
import { MINUTE } from '../../core/duration.ts';
import { block, count, duration, source } from '../values.ts';

const ENDPOINT = 'must be a client URL with its port, such as https://10.0.0.11:2379';
const endpoint = z
  .string(ENDPOINT)
  .refine((url) => /^https?:\/\/[^\s/?#@]+:\d+\/?$/.test(url) && URL.canParse(url), ENDPOINT)
  .transform((url) => url.replace(/\/$/, ''));

export const etcdKeys = {
  etcd: block({
    endpoints: z
      .array(endpoint, 'must be a list of URLs')
      .default([])
      .describe('Client URLs, where etcd does not run on the masters or cannot be reached through them.'),
    ca: source.optional().describe('The CA certificate of those endpoints, as text or `{ file: PATH }`.'),
    cert: source
      .optional()
      .describe('A client certificate for those endpoints, as text or `{ file: PATH }`.'),
    key: source.optional().describe("That certificate's private key, as text or `{ file: PATH }`."),
    schedule: duration
      .refine((ms) => ms >= MINUTE, 'must be at least 1m')
      .optional()
      .describe(
        'How often the masters [back etcd up by themselves](masters.md#scheduled-backups). Default: never.',
      ),
    keep: count
      .refine((backups) => backups >= 1, 'must be at least 1')
      .default(5)
      .describe('How many backups of each kind are kept. Default 5.'),
  }).refine(
    ({ cert, key }) => (cert === undefined) === (key === undefined),
    'needs both cert and key, or neither',
  ),
};
