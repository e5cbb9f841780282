import { z } from 'zod';
import { uniqueBy } from '../../core/collections.ts';
import { block, count, resourceName, scalar, source, text, toggle, withoutEmptyKeys } from '../values.ts';
import { instanceProperties } from './machine-properties.ts';

/** What masters and node pools have in common. An upgrade leaves alone whatever is not set. */
export const machineKeys = {
  machineType: text
    .optional()
    .describe(
      "The machine type. Default `e2-standard-2`; a master's doubles above 10, 50, 100 and 500 nodes.",
    ),
  image: text
    .optional()
    .describe(
      'The boot image, as `NAME`, `PROJECT/NAME`, `PROJECT/family/FAMILY` or a URL. Default: the newest Ubuntu 24.04.',
    ),
  diskSizeGb: count.optional().describe("The boot disk's size. Default 20 for masters, 100 for nodes."),
  diskType: text
    .optional()
    .describe(
      "The boot disk's type. Default `pd-balanced` for masters and `pd-standard` for nodes, or what the [series](machines.md#machine-series) takes.",
    ),
  metadata: z
    .preprocess(withoutEmptyKeys, z.record(z.string(), source))
    .default({})
    .describe('Metadata keys to set, each as text or `{ file: PATH }`. A `*.liquid` file is rendered.'),
  kubeEnv: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/, 'must be a variable name'), scalar)
    .default({})
    .describe('Keys to set in `kube-env`, on a cluster that the original scripts made.'),
};

const KMS_KEY = 'must be projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY';

const securityKeys = {
  secureBoot: toggle.optional().describe('Whether the VMs boot with [Secure Boot](machines.md#secure-boot).'),
  diskKmsKey: z
    .string(KMS_KEY)
    .regex(/^projects\/[\w.:-]+\/locations\/[\w-]+\/keyRings\/[\w-]+\/cryptoKeys\/[\w-]+$/, KMS_KEY)
    .optional()
    .describe('The Cloud KMS key that [encrypts their disks](machines.md#disk-encryption).'),
};

const PROPERTIES =
  "Any [other field](machines.md#other-instance-properties) of Compute's InstanceProperties.";

export const masterHardwareKeys = {
  ...securityKeys,
  properties: instanceProperties('master').optional().describe(PROPERTIES),
};

const accelerator = block({
  type: resourceName,
  count: count.refine((cards) => cards > 0, 'must be at least 1').default(1),
});

export const poolHardwareKeys = {
  spot: toggle.optional().describe('Whether the VMs are [Spot VMs](machines.md#spot-vms).'),
  accelerators: z
    .array(accelerator)
    // A variable adds to the file's list, and must beat it.
    .transform((all) => uniqueBy(all.toReversed(), ({ type }) => type).reverse())
    .optional()
    .describe('[GPUs](machines.md#gpus) to attach, each as `{ type: nvidia-tesla-t4, count: 1 }`.'),
  ...securityKeys,
  properties: instanceProperties('node').optional().describe(PROPERTIES),
};
