// The library: the same actions that the commands call. None prints, exits or installs a signal
// handler. Whatever is exported here is promised to keep working, so little is.
import type { ApplyOptions, ApplyResult } from './commands/apply.ts';
import type { ArtifactList, ArtifactsOptions } from './commands/artifacts.ts';
import type { DownOptions as AllDownOptions, DownResult } from './commands/down.ts';
import type { EtcdMembers, EtcdOptions } from './commands/etcd-reports.ts';
import type { RestoreOptions, RestoreResult } from './commands/etcd-restore.ts';
import type { SnapshotOptions, SnapshotResult } from './commands/etcd-snapshot.ts';
import type { History, HistoryOptions } from './commands/history.ts';
import type { KubeconfigOptions } from './commands/kubeconfig.ts';
import type { RemoveOptions, RemoveResult } from './commands/remove.ts';
import type { Plan } from './commands/roll-plan.ts';
import type { RollResult } from './commands/roll.ts';
import type { UndoOptions } from './commands/rollback.ts';
import type { Status, StatusOptions } from './commands/status.ts';
import type { UnlockOptions, UnlockResult } from './commands/unlock.ts';
import type { UpOptions as AllUpOptions, UpResult } from './commands/up.ts';
import type { PlanOptions } from './commands/upgrade-options.ts';
import type { UpgradeOptions } from './commands/upgrade.ts';
import type { ValidateOptions, Validation } from './commands/validate.ts';
import { systemClock } from './core/clock.ts';
import type { Event } from './core/events.ts';
import type { Environment, Runtime } from './core/runtime.ts';
import type { KubeconfigResult } from './infrastructure/kubeconfig.ts';
import type { LintOptions, LintReport } from './lint/lint.ts';
import type { MinifyOptions, MinifyResult } from './lint/minify.ts';
import type { Rendered, RenderOptions } from './lint/render.ts';

export { KuberollError, Refusal } from './core/errors.ts';
export type { Finding } from './core/findings.ts';
export type { Event, LintReport, Plan, RollResult, Status };

/** What every action takes, beside its own options. */
export interface Context {
  /** Stops the action as Ctrl-C does. It then rejects with the signal's reason. */
  signal?: AbortSignal;
  onEvent?: (event: Event) => void;
  /** Asked once, before the first change. Default: go ahead. */
  confirm?: (question: string) => boolean | Promise<boolean>;
  /** Default: `process.env`. */
  env?: Environment;
  /** Where `cluster.yaml` and relative paths are. Default: `process.cwd()`. */
  cwd?: string;
}

/** Its argument is optional unless one of its options is not. */
type Action<Options, Result> = (
  ...options: Partial<Options> extends Options ? [options?: Options & Context] : [options: Options & Context]
) => Promise<Result>;

/** Each action is loaded when first called, so that `lint` loads no cloud client. */
function action<Options, Result>(
  load: () => Promise<(options: Options, runtime: Runtime) => Promise<Result>>,
): Action<Options, Result> {
  return async (...[given]) => {
    const {
      signal,
      onEvent,
      confirm,
      env = process.env,
      cwd = process.cwd(),
      ...options
    }: Context = given ?? {};
    signal?.throwIfAborted();
    const runtime: Runtime = {
      env,
      cwd,
      clock: systemClock,
      signal: signal ?? new AbortController().signal,
      emit: (event) => onEvent?.(event),
      confirm: async (question) => confirm?.(question) ?? !confirm,
    };
    return (await load())(options as Options, runtime).catch((error: unknown) => {
      signal?.throwIfAborted();
      throw error;
    });
  };
}

export const lint: Action<LintOptions, LintReport> = action(
  async () => (await import('./lint/lint.ts')).lint,
);

export const minify: Action<MinifyOptions, MinifyResult> = action(
  async () => (await import('./lint/minify.ts')).minifyFile,
);

export const render: Action<RenderOptions, Rendered> = action(
  async () => (await import('./lint/render.ts')).render,
);

export const artifacts: Action<ArtifactsOptions, ArtifactList> = action(
  async () => (await import('./commands/artifacts.ts')).listArtifacts,
);

export const plan: Action<Omit<PlanOptions, 'kubeUp' | 'forApply'> & { out?: string }, Plan> = action(
  async () => (await import('./commands/upgrade.ts')).plan,
);

export const upgrade: Action<Omit<UpgradeOptions, 'kubeUp' | 'forApply'> & { plan?: string }, RollResult> =
  action(async () => (await import('./commands/upgrade.ts')).upgrade);

export const rollback: Action<UndoOptions, RollResult> = action(
  async () => (await import('./commands/rollback.ts')).rollback,
);

export const abort: Action<UndoOptions, RollResult> = action(
  async () => (await import('./commands/abort.ts')).abort,
);

export const unlock: Action<UnlockOptions, UnlockResult> = action(
  async () => (await import('./commands/unlock.ts')).unlock,
);

export const status: Action<StatusOptions, Status> = action(
  async () => (await import('./commands/status.ts')).status,
);

export const history: Action<HistoryOptions, History> = action(
  async () => (await import('./commands/history.ts')).history,
);

type UpOptions = Omit<AllUpOptions, 'apiTimeoutMs'>;
export const up: Action<UpOptions, UpResult> = action(async () => (await import('./commands/up.ts')).up);

export const apply: Action<ApplyOptions, ApplyResult> = action(
  async () => (await import('./commands/apply.ts')).apply,
);

type DownOptions = Omit<AllDownOptions, 'zoneOnly'>;
export const down: Action<DownOptions, DownResult> = action(
  async () => (await import('./commands/down.ts')).down,
);

export const validate: Action<Omit<ValidateOptions, 'graceMs'>, Validation> = action(
  async () => (await import('./commands/validate.ts')).validate,
);

export const kubeconfig: Action<KubeconfigOptions, KubeconfigResult> = action(
  async () => (await import('./commands/kubeconfig.ts')).kubeconfig,
);

export const remove: Action<RemoveOptions, RemoveResult> = action(
  async () => (await import('./commands/remove.ts')).remove,
);

export const etcdMembers: Action<EtcdOptions, EtcdMembers> = action(
  async () => (await import('./commands/etcd-reports.ts')).etcdMembers,
);

export const etcdSnapshot: Action<SnapshotOptions, SnapshotResult> = action(
  async () => (await import('./commands/etcd-snapshot.ts')).snapshotEtcd,
);

export const etcdRestore: Action<RestoreOptions, RestoreResult> = action(
  async () => (await import('./commands/etcd-restore.ts')).restoreEtcd,
);
