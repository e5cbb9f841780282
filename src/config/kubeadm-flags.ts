import { isMapping } from '../core/collections.ts';
import type { Config } from './schema.ts';

const PROGRAMS = [
  ['apiServer', 'kube-apiserver'],
  ['controllerManager', 'kube-controller-manager'],
  ['scheduler', 'kube-scheduler'],
] as const;

/** The `extraArgs` of each program of the control plane. The schema does not hold them to a shape. */
export function controlPlaneFlags(cluster: Config['kubeadm']['cluster']) {
  return PROGRAMS.map(([key, program]) => {
    const component = cluster?.[key];
    const flags = [isMapping(component) && component.extraArgs]
      .flat()
      .filter(isMapping)
      .flatMap(({ name, value }) => (typeof name === 'string' ? { name, value: String(value) } : []));
    return { at: `kubeadm.cluster.${key}.extraArgs`, program, flags };
  });
}
