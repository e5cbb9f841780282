// Whatever writes through the kubeconfig context first sees that it is this cluster's, a recovery too.
import { refusals } from '../support/expectations.ts';
import { foreignKubeconfig, kubeUpCluster, ownCluster, web } from '../support/harness.ts';

const WRONG = { code: 'wrong-context' };
const configMap = (value) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata: { a: ${value} }\n`;

test('a removal that was blocked is neither resumed nor aborted through another cluster', async () => {
  const box = await kubeUpCluster({ nodes: 1 }, { manifests: web(2) });
  const [vm] = box.vmNames();
  const options = { vm, drainTimeout: '30s', waive: ['capacity'] };
  await expect(box.remove(options)).rejects.toMatchObject({ code: 'blocked' });
  const { other, env } = await foreignKubeconfig();

  await expect(box.remove(options, { env })).rejects.toMatchObject(WRONG);
  await expect(box.abort({}, { env })).rejects.toMatchObject(WRONG);

  expect([box.vmNames(), other.writes()]).toEqual([[vm], []]);
});

test('former add-ons are not applied to another cluster', async () => {
  const box = await ownCluster(1, { addons: { a: configMap('old') } });
  box.configure({ addons: { a: configMap('new') } });
  await box.apply();
  const { other, env } = await foreignKubeconfig();

  await expect(box.rollback({}, { env })).rejects.toMatchObject(WRONG);

  expect(other.cluster.list('configmaps').map(({ metadata }) => metadata.name)).not.toContain('a');
});

test("`up` overwrites no object of the user's with a component, whichever context is current", async () => {
  const box = await ownCluster();
  const metadata = { name: 'pd.csi.storage.gke.io' };
  box.cluster.apply([{ apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver', metadata }]);
  box.configure({ components: { diskDriver: true } });
  expect(await refusals(box, () => box.up())).toEqual([expect.stringMatching(/^component-conflict/)]);
  const { env } = await foreignKubeconfig();

  await expect(box.up({}, { env })).rejects.toMatchObject({
    findings: [{ code: 'component-conflict' }],
  });
  expect(box.cluster.list('daemonsets')).toEqual([]);
});
