import { z } from 'zod';
import { block, count, duration, durationOrZero, text, toggle } from '../values.ts';

const AMOUNT = 'must be a count or a percentage, such as 2 or 25%';
const amount = z.union([count, z.string().regex(/^(100|\d{1,2})%$/, AMOUNT)], AMOUNT);

export type Amount = z.output<typeof amount>;

const either = <const Value extends string>(...values: [Value, Value]) =>
  z.enum(values, `must be ${values.join(' or ')}`);

/** What a pool may set for itself, too. */
const settings = {
  strategy: either('rolling', 'blue-green')
    .optional()
    .describe('`rolling` or [`blue-green`](controls.md#blue-green). Default `rolling`.'),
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
  healthTimeout: duration
    .prefault('10m')
    .describe('How long the [health gate](health.md) waits for pods to be Ready. Default `10m`.'),
  loadBalancerDelay: durationOrZero
    .prefault('20s')
    .describe('How long load balancers get to drop a node before it is drained. Default `20s`.'),
  onBlocked: either('stop', 'defer')
    .default('stop')
    .describe('`stop` or `defer`: what a drain that cannot finish does to the run. Default `stop`.'),
  doNotEvict: either('warn', 'wait')
    .default('warn')
    .describe(
      '`warn` or `wait`: what a drain does about a pod annotated as not to be evicted. Default `warn`.',
    ),
  soak: durationOrZero
    .optional()
    .describe('How long to keep watching after the canary, and before blue-green deletes. Default none.'),
  pauseAfter: amount
    .optional()
    .describe('Pause once this many nodes, or this percentage, have been replaced. Default never.'),
  maxDuration: duration.optional().describe('Start no further machine after this long. Default no limit.'),
  onFailure: either('stop', 'rollback')
    .default('stop')
    .describe('`stop` or `rollback`: what a failed upgrade does next. Default `stop`.'),
};

export const upgradeSection = block({
  ...settings,
  strict: toggle
    .default(false)
    .describe('Whether a warning refuses the run, as an error does. Default false.'),
  waive: z
    .array(text)
    .default([])
    .describe(
      '[Checks](checks.md) to overrule, as `CHECK` or `CHECK=NAMESPACE/NAME`. The flag and the variable add to the list.',
    ),
  hooks: block({
    preDrain: text.optional().describe('A [command](upgrades.md#hooks) to run before each node is drained.'),
    postReady: text.optional().describe('A command to run once each new node is Ready.'),
    timeout: duration.prefault('10m').describe('How long a hook may take. Default `10m`.'),
  }),
});

type PoolSettings = {
  [Key in keyof typeof settings]: z.ZodOptional<z.ZodType<z.output<(typeof settings)[Key]>>>;
};

/** With no defaults: what a pool leaves out is the cluster's. */
const poolSettings = Object.fromEntries(
  Object.entries(settings).map(([key, setting]) => [key, z.optional(setting.unwrap())]),
) as unknown as PoolSettings;

export const poolUpgradeSection = block(poolSettings)
  .optional()
  .describe(
    "The pool's [own settings](controls.md#settings-for-one-pool) in place of those under `upgrade`.",
  );
