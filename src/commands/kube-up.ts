import { imageFor } from '../boot/kube-env/os.ts';
import type { Spec } from '../config/spec.ts';
import type { PlanOptions } from './upgrade-options.ts';

/** The spec, with what `upgrade.sh` takes from its flags and variables. */
export function withKubeUp(
  spec: Spec,
  { masterEnv, nodeOs }: PlanOptions['kubeUp'] = {},
  version = '',
): Spec {
  return {
    ...spec,
    masters: { ...spec.masters, kubeEnv: { ...spec.masters.kubeEnv, ...masterEnv } },
    nodePools: spec.nodePools.map((pool) =>
      nodeOs && !pool.image ? { ...pool, image: imageFor(nodeOs, version) } : pool,
    ),
  };
}
