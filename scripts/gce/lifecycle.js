import { adapters, kuberoll } from './product.js';

const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

function expect(what, seen, expected) {
  if (seen !== expected) throw new Error(`Expected ${what} to be ${expected}, but saw ${seen}.`);
}

/** The steps of a cluster's life, in order. Each is judged by the cluster, not by its own result. */
export function lifecycle(context, openSession, { from, to }) {
  async function expectHealthyAt(version) {
    const { status, machines } = await kuberoll.validate({ ...context, wait: '10m' });
    expect('the cluster', status, 'healthy');
    for (const machine of machines) expect(`the version of ${machine.name}`, machine.version, version);
  }
  const write = (name) =>
    openSession().kube.create(CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
  const has = async (name) => Boolean(await openSession().kube.find(`${CONFIG_MAPS}/${name}`));

  return {
    up: () => kuberoll.up({ ...context, version: from }).then(() => expectHealthyAt(from)),
    upgrade: () => kuberoll.upgrade({ ...context, version: to }).then(() => expectHealthyAt(to)),
    rollback: () => kuberoll.rollback(context).then(() => expectHealthyAt(from)),
    async restore() {
      await write('before-the-backup');
      const { backup } = await kuberoll.etcdSnapshot(context);
      await write('after-the-backup');
      await kuberoll.etcdRestore({ ...context, backup: backup.name });
      await expectHealthyAt(from);
      expect(
        'what was written before the backup',
        (await has('before-the-backup')) ? 'there' : 'gone',
        'there',
      );
      expect('what was written after the backup', (await has('after-the-backup')) ? 'there' : 'gone', 'gone');
    },
  };
}

const { Inventory, KIND_NAMES } = adapters;

/** Every Compute resource that is named after the run. */
async function resourcesOf(session) {
  const inventory = await Inventory.take(session, Object.keys(KIND_NAMES));
  return inventory.everything().filter(({ name }) => name.startsWith(session.spec.name));
}

/** What uses another goes first. */
const PROBE_KINDS = ['instanceGroupManagers', 'instances', 'disks', 'snapshots', 'instanceTemplates'];

async function deleteAll(session, kinds, prefix) {
  for (const kind of kinds) {
    const all = (await Inventory.take(session, [kind])).all(kind);
    const ours = all.filter(({ name }) => name.startsWith(prefix));
    await Promise.all(ours.map(({ selfLink }) => session.compute.act(selfLink, 'delete')));
  }
}

export const deleteProbes = (session) => deleteAll(session, PROBE_KINDS, `${session.spec.name}-probe-`);

/** `down` keeps backups, and with them the bucket. */
export async function deleteBackups(session) {
  await deleteAll(session, ['snapshots'], session.spec.name);
  if (!(await session.store.exists())) return;
  for (const name of await session.store.list('')) await session.store.delete(name);
  await session.sharing().deleteIfEmpty();
}

/** The names of all that is still there. */
export async function leftovers(session) {
  const { name, project } = session.spec;
  const emails = ['master', 'node'].map((role) => `${name}-${role}@${project}.iam.gserviceaccount.com`);
  const accounts = await Promise.all(emails.map((email) => session.accounts.find(email)));
  return [
    ...(await resourcesOf(session)).map(({ selfLink }) => selfLink),
    ...accounts.flatMap((account) => account?.email ?? []),
    ...((await session.store.exists()) ? [`gs://${name}`] : []),
  ];
}
