import { z } from 'zod';
import { block, scalar, source } from '../values.ts';

const settings = z.record(z.string(), z.unknown(), 'must be a mapping').optional();

/** Scripts that run at each boot, before and after ours. */
const steps = block({ before: source.optional(), after: source.optional() });

const kubeletKeys = {
  /** Fields of KubeletConfiguration. */
  kubelet: settings,
  kubeletArgs: z
    .record(z.string().regex(/^[a-z][-a-z\d]*$/, 'must be a flag without its leading dashes'), scalar)
    .optional(),
};

const WORD = String.raw`[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?`;
const LABEL = String.raw`(?:[a-z\d](?:[-a-z\d.]{0,251}[a-z\d])?/)?${WORD}`;
const TAINT = new RegExp(`^${LABEL}(?:=(?:${WORD})?)?:(?:NoSchedule|PreferNoSchedule|NoExecute)$`);

// A kubelet that is given any other label of these domains exits at once.
const isReserved = (key: string) =>
  /(^|\.)(kubernetes|k8s)\.io\//.test(key) && !/(^|\.)(node|kubelet)\.kubernetes\.io\//.test(key);

const nodeLabels = z
  .record(z.string(), scalar.pipe(z.string().regex(new RegExp(`^(?:${WORD})?$`), 'must be a label value')))
  .superRefine((labels, context) => {
    for (const key of Object.keys(labels)) {
      const objection = (message: string) => context.addIssue({ code: 'custom', path: [key], message });
      if (!new RegExp(`^${LABEL}$`).test(key)) objection('must be a label key, such as example.com/tier');
      else if (isReserved(key)) objection('is a label that a kubelet may not give itself');
    }
  });

export const bootKeys = {
  steps: steps.describe(
    "[Scripts](boot-scripts.md#your-own-steps) to run at each boot, before and after kuberoll's.",
  ),
  addons: z
    .record(z.string().regex(/^[-\w]{1,100}$/, 'must be letters, digits, hyphens or underscores'), source)
    .default({})
    .describe('[Manifests](components.md#add-ons) to apply, by name.'),
  kubeadm: block({
    /** Fields of ClusterConfiguration. */
    cluster: settings,
    /** Fields of KubeProxyConfiguration. */
    kubeProxy: settings,
    ...kubeletKeys,
    /** Strategic merge patches. */
    patches: block({
      'kube-apiserver': settings,
      'kube-controller-manager': settings,
      'kube-scheduler': settings,
      etcd: settings,
      corednsdeployment: settings,
    }),
  }).describe('[Settings](boot-scripts.md#kubeadm-settings) for kubeadm, the kubelet and kube-proxy.'),
};

export const poolBootKeys = {
  steps: steps.describe("This pool's own [boot steps](boot-scripts.md#your-own-steps)."),
  kubeadm: block(kubeletKeys).describe(
    "This pool's own [kubelet settings](boot-scripts.md#kubeadm-settings).",
  ),
  nodeLabels: nodeLabels.optional().describe('Labels that its Nodes register with.'),
  nodeTaints: z
    .array(z.string().regex(TAINT, 'must be a taint, such as gpu=true:NoSchedule'))
    .optional()
    .describe('Taints that its Nodes register with, such as `gpu=true:NoSchedule`.'),
};
