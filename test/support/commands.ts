// The harness reaches the product through this file alone. Each command takes its options and a Runtime.
export { apply } from '../../src/commands/apply.ts';
export { up } from '../../src/commands/up.ts';
export { down } from '../../src/commands/down.ts';
export { kubeconfig } from '../../src/commands/kubeconfig.ts';
export { remove } from '../../src/commands/remove.ts';
export { restoreEtcd as etcdRestore } from '../../src/commands/etcd-restore.ts';
export { snapshotEtcd as etcdSnapshot } from '../../src/commands/etcd-snapshot.ts';
export { abort } from '../../src/commands/abort.ts';
export { rollback } from '../../src/commands/rollback.ts';
export { unlock } from '../../src/commands/unlock.ts';
export { upgrade } from '../../src/commands/upgrade.ts';
export { listArtifacts as artifacts } from '../../src/commands/artifacts.ts';
export { etcdBackups, etcdMembers } from '../../src/commands/etcd-reports.ts';
export { plan } from '../../src/commands/upgrade.ts';
export { status } from '../../src/commands/status.ts';
export { validate } from '../../src/commands/validate.ts';
export { history } from '../../src/commands/history.ts';
