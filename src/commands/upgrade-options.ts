import type { KubeUpOptions } from '../boot/releases.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { VARIABLES } from '../config/variables.ts';
import { when } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import type { Drafting } from '../machine/draft.ts';
import { ROLLED_SETTINGS } from '../machine/settings.ts';
import type { MasterOptions } from '../masters/plan.ts';
import type { NodeScope } from '../nodes/plan.ts';
import { asFlags } from '../run/flags.ts';
import type { Intent } from '../state/journal.ts';

export interface PlanOptions extends SpecOptions, NodeScope, MasterOptions {
  /** Default: masters, then nodes. `templates` only makes the nodes' templates. */
  only?: 'masters' | 'nodes' | 'templates';
  /** `KEY=FILE,…`, as gcloud takes it. */
  metadataFromFile?: string[];
  /** Move to the newest image of the running image's family. */
  refreshImage?: boolean;
  /** Reach a version that is several minors away, step by step. */
  chain?: boolean;
  /** `variables` are those that `upgrade.sh` has read itself. */
  kubeUp?: KubeUpOptions & { variables?: string[] };
  /** When it is a part of `apply`: what templates are cloned from, and the command that carries the run on. */
  forApply?: Pick<Drafting, 'restate'> & { command: string };
}

export const includesMasters = ({ only, pools, toGroupTemplate }: PlanOptions) =>
  only ? only === 'masters' : !pools?.length && !toGroupTemplate;

export function assertCompatible(options: PlanOptions): void {
  const { toGroupTemplate, refreshImage, metadataFromFile, only, pools } = options;
  const clashes = [
    toGroupTemplate &&
      (refreshImage || metadataFromFile?.length || only === 'templates') &&
      '--to-group-template makes no template, so it cannot go with -P, --refresh-image or --metadata-from-file.',
    !includesMasters(options) &&
      (options.renewCertificates || options.allowEtcdUpgrade) &&
      '--renew-certificates and --allow-etcd-upgrade are for the masters, which this run leaves alone.',
    only === 'masters' &&
      (toGroupTemplate || pools?.length) &&
      '--pool and --to-group-template are for nodes, so they cannot go with -M.',
  ];
  const clash = clashes.find(Boolean);
  if (clash) throw failure('bad-flags', clash);
}

export const mirrorsOf = ({ registry, downloads }: Spec) => JSON.stringify([registry?.host, downloads]);

/** Whether the command line or a variable says what the templates are to be. */
export function isDeliberate(
  { version, refreshImage, metadataFromFile, kubeUp, forApply }: PlanOptions,
  { env, spec }: Cluster,
  intent?: Intent,
): boolean {
  // A mirror's variable is often set for good, so it asks for something only if it has changed.
  const ofMirrors = when(intent?.mirrors !== mirrorsOf(spec), 'registry', 'downloads');
  const isOfTemplates = (key: string) =>
    [...ROLLED_SETTINGS, 'metadata', 'nodeLabels', ...ofMirrors].includes(key.replace(/.*\./, ''));
  return Boolean(
    version ||
    refreshImage ||
    metadataFromFile?.length ||
    kubeUp ||
    forApply ||
    VARIABLES.some(({ name, key }) => env[name] && isOfTemplates(key)),
  );
}

/** The command with which anyone can carry this run on. Without a cluster file, its target is on record. */
export function resumeCommand(
  { only, pools: pool, toGroupTemplate, force, forApply }: PlanOptions,
  config?: string,
  version?: string,
): string {
  if (forApply) return forApply.command;
  return [
    'kuberoll upgrade',
    ...when(only, only === 'masters' ? '-M' : '-N'),
    ...asFlags({ pool, toGroupTemplate, force, config }, ['pool', 'toGroupTemplate', 'force', 'config']),
    ...when(config && version, version),
  ].join(' ');
}
