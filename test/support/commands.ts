// The harness reaches the product through this file alone. Each command takes its options and a Runtime.
export { up } from '../../src/apply/create/up.ts';
export { down } from '../../src/apply/delete/down.ts';
export { kubeconfig } from '../../src/apply/kubeconfig.ts';
export { remove } from '../../src/apply/masters/remove.ts';
export { restoreEtcd as etcdRestore } from '../../src/apply/masters/restore.ts';
export { snapshotEtcd as etcdSnapshot } from '../../src/apply/masters/snapshot.ts';
export { abort, rollback } from '../../src/apply/undo.ts';
export { unlock } from '../../src/apply/unlock.ts';
export { upgrade } from '../../src/apply/upgrade.ts';
export { listArtifacts as artifacts } from '../../src/plan/artifacts.ts';
export { etcdBackups, etcdMembers } from '../../src/plan/masters/etcd-reports.ts';
export { plan } from '../../src/plan/plan.ts';
export { status } from '../../src/plan/status.ts';
export { validate } from '../../src/plan/validate.ts';
