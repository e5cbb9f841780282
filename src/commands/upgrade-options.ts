import type { SpecOptions } from '../config/spec.ts';

export interface PlanOptions extends SpecOptions {
  /** Default: masters, then nodes. `templates` only makes the nodes' templates. */
  only?: 'masters' | 'nodes' | 'templates';
  /** The names of pools or groups. Default: all. */
  pools?: string[];
  /** `KEY=FILE,…`, as gcloud takes it. */
  metadataFromFile?: string[];
  /** Move to the newest image of the running image's family. */
  refreshImage?: boolean;
  /** Roll onto the template that each group already names, and make or delete none. */
  toGroupTemplate?: boolean;
  /** Let etcd change its minor version, which cannot be undone. */
  allowEtcdUpgrade?: boolean;
  /** Replace the masters even if nothing else differs: each boot issues new certificates. */
  renewCertificates?: boolean;
  /** What `upgrade.sh` adds, for clusters that kube-up made. */
  kubeUp?: {
    /** Keys to set in the masters' kube-env. */
    masterEnv?: Record<string, string>;
    /** The nodes' new OS, such as `gci`. */
    nodeOs?: string;
    /** A Kubernetes checkout, whose own build the masters are to run. */
    localBuild?: string;
  };
}
