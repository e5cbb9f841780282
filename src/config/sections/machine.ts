import { z } from 'zod';
import { count, scalar, source, text } from '../values.ts';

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
