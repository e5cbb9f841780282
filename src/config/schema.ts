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
import { upgradeSection } from './sections/upgrade.ts';
import { block, count, projectId, resourceName, text, version, zone } from './values.ts';

const pool = block({
  name: resourceName,
  count: count.optional(),
  /** A managed instance group, made by anything, to adopt. */
  group: resourceName.optional(),
  /** Where the pool's resources are not named `CLUSTER-POOL-…`. */
  prefix: resourceName.optional(),
  ...machineKeys,
  ...poolBootKeys,
  ...poolInfrastructureKeys,
});

export const configSchema = block({
  project: projectId.optional(),
  zone: zone.default('us-central1-b'),
  /** The instance prefix. */
  name: resourceName.default('kubernetes'),
  version: version.optional(),
  limit: count.refine((bytes) => bytes >= 1 && bytes <= 262_144, 'must be from 1 to 262144').default(32_768),
  state: text.optional(),
  /** The kubeconfig context, if not the current one. */
  context: text.optional(),
  masters: block({ count: count.optional(), ...machineKeys, ...masterInfrastructureKeys }),
  nodePools: z
    .array(pool)
    .refine(
      (pools) => unique(pools.map(({ name }) => name)).length === pools.length,
      'must not repeat a name',
    )
    .default([]),
  vars: z.record(z.string(), z.unknown()).default({}),
  upgrade: upgradeSection,
  ...artifactKeys,
  ...bootKeys,
  ...infrastructureKeys,
  ...etcdKeys,
});

export type Config = z.output<typeof configSchema>;
export type PoolConfig = Config['nodePools'][number];
export type MachineConfig = Pick<PoolConfig, keyof typeof machineKeys>;
