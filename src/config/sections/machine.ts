import { z } from 'zod';
import { count, scalar, source, text, withoutEmptyKeys } from '../values.ts';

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
    .describe("The boot disk's type. Default `pd-standard`, or what a newer machine series needs."),
  metadata: z
    .preprocess(withoutEmptyKeys, z.record(z.string(), source))
    .default({})
    .describe('Metadata keys to set, each as text or `{ file: PATH }`. A `*.liquid` file is rendered.'),
  kubeEnv: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/, 'must be a variable name'), scalar)
    .default({})
    .describe('Keys to set in `kube-env`, on a cluster that the original scripts made.'),
};
