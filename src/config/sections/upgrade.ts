import { z } from 'zod';
import { block, count, duration, text } from '../values.ts';

const AMOUNT = 'must be a count or a percentage, such as 2 or 25%';
const amount = z.union([count, z.string().regex(/^(100|\d{1,2})%$/, AMOUNT)], AMOUNT);

export type Amount = z.output<typeof amount>;

export const upgradeSection = block({
  maxSurge: amount
    .optional()
    .describe('Extra VMs at once, as a count or a percentage, rounded up. Default 1.'),
  maxUnavailable: amount
    .optional()
    .describe(
      'Nodes out at once, as a count or a percentage, rounded down but not to none. Default 0, or 1 with no surge.',
    ),
  drainTimeout: duration.prefault('15m').describe('How long one drain may take. Default `15m`.'),
  bootTimeout: duration.prefault('15m').describe('How long a new VM may take to be Ready. Default `15m`.'),
  onBlocked: z
    .enum(['stop', 'defer'], 'must be stop or defer')
    .default('stop')
    .describe('`stop` or `defer`: what a drain that cannot finish does to the run. Default `stop`.'),
  waive: z
    .array(text)
    .default([])
    .describe('[Checks](checks.md) to overrule. The flag and the variable add to the list.'),
  hooks: block({
    preDrain: text.optional().describe('A [command](upgrades.md#hooks) to run before each node is drained.'),
    postReady: text.optional().describe('A command to run once each new node is Ready.'),
    timeout: duration.prefault('10m').describe('How long a hook may take. Default `10m`.'),
  }),
});
