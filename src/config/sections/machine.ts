import { z } from 'zod';
import { count, source, text } from '../values.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);

/** What masters and node pools have in common. An upgrade leaves alone whatever is not set. */
export const machineKeys = {
  machineType: text.optional(),
  /** `NAME`, `PROJECT/NAME`, `PROJECT/family/FAMILY`, or an image's URL. */
  image: text.optional(),
  diskSizeGb: count.optional(),
  diskType: text.optional(),
  metadata: z.record(z.string(), source).default({}),
  /** Keys to set in `kube-env`, on a cluster that kube-up made. */
  kubeEnv: z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'must be a variable name'), scalar).default({}),
};
