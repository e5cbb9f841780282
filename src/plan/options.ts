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
}
