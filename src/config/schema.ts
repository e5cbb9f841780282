import { z } from 'zod';
import { unique } from '../core/collections.ts';
import { artifactKeys } from './sections/artifacts.ts';
import { bootKeys, poolBootKeys } from './sections/boot.ts';
import { etcdKeys } from './sections/etcd.ts';
import {
  infrastructureKeys,
  masterInfrastructureKeys,
  poolInfrastructureKeys,
} from './sections/infrastructure.ts';
import { machineKeys } from './sections/machine.ts';
import { poolUpgradeSection, upgradeSection } from './sections/upgrade.ts';
import { block, count, projectId, resourceName, text, version, zone } from './values.ts';

// Each description is also the key's row in docs/configuration.md. `npm run schema` writes it there.

const pool = block({
  name: resourceName.describe("The pool's name."),
  count: count.optional().describe('How many nodes, in all zones together. Default 3.'),
  group: resourceName
    .optional()
    .describe(
      'A managed instance group, made by anything else, to [adopt](upgrades.md#groups-with-your-own-script).',
    ),
  prefix: resourceName
    .optional()
    .describe("What its groups' and templates' names start with. Default `CLUSTER-POOL`."),
  ...machineKeys,
  ...poolBootKeys,
  ...poolInfrastructureKeys,
  upgrade: poolUpgradeSection,
});

export const configSchema = block({
  project: projectId.optional().describe('The Google Cloud project.'),
  zone: zone
    .default('us-central1-b')
    .describe("The cluster's zone, and with it its region. Default `us-central1-b`."),
  name: resourceName
    .default('kubernetes')
    .describe('What the names of its resources start with. Default `kubernetes`.'),
  version: version.optional().describe('The Kubernetes version that `up` and `upgrade` use when given none.'),
  limit: count
    .refine((bytes) => bytes >= 1 && bytes <= 262_144, 'must be from 1 to 262144')
    .default(32_768)
    .describe('The most bytes in one metadata value. Default 32768; Compute Engine now takes 262144.'),
  state: text
    .optional()
    .describe(
      'A folder, `gs://BUCKET` or `gs://BUCKET/FOLDER` for the journal and lock. Default `gs://PROJECT-kuberoll`.',
    ),
  context: text
    .optional()
    .describe('The kubeconfig context. Default: the current one is read, and `PROJECT_NAME` is written.'),
  masters: block({
    count: count.optional().describe('How many masters: 1 or 3. Default 1.'),
    ...machineKeys,
    ...masterInfrastructureKeys,
  }).describe('The masters.'),
  nodePools: z
    .array(pool)
    .refine(
      (pools) => unique(pools.map(({ name }) => name)).length === pools.length,
      'must not repeat a name',
    )
    .default([])
    .describe('The node pools. Default: one, named `minion`.'),
  vars: z.record(z.string(), z.unknown()).default({}).describe('Values for [templates](lint.md#templates).'),
  upgrade: upgradeSection,
  ...artifactKeys,
  ...bootKeys,
  ...infrastructureKeys,
  ...etcdKeys,
});

export type Config = z.output<typeof configSchema>;
export type PoolConfig = Config['nodePools'][number];
export type MachineConfig = Pick<PoolConfig, keyof typeof machineKeys>;
