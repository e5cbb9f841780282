import { z } from 'zod';
import { block, count, duration, text } from '../values.ts';

const AMOUNT = 'must be a count or a percentage, such as 2 or 25%';
const amount = z.union([count, z.string().regex(/^(100|\d{1,2})%$/, AMOUNT)], AMOUNT);

export type Amount = z.output<typeof amount>;

export const upgradeSection = block({
  maxSurge: amount.optional(),
  maxUnavailable: amount.optional(),
  drainTimeout: duration.prefault('15m'),
  bootTimeout: duration.prefault('15m'),
  onBlocked: z.enum(['stop', 'defer'], 'must be stop or defer').default('stop'),
  waive: z.array(text).default([]),
  hooks: block({ preDrain: text.optional(), postReady: text.optional(), timeout: duration.prefault('10m') }),
});
