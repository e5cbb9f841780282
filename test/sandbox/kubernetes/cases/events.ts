import { nodeEvent } from '../../../../src/machine/events.ts';

export function eventCases(bench) {
  const notice = { type: 'Warning', reason: 'KuberollStopped', message: 'It stopped.' };
  const post = (namespace) =>
    bench.api.post(`/api/v1/namespaces/${namespace}/events`, nodeEvent('gone-1', notice, Date.now()));

  test("a Node's Event is taken in `default` alone, and found as `kubectl describe node` looks for it", async () => {
    expect([(await post('default')).status, (await post('kube-system')).status]).toEqual([201, 422]);

    const selector = 'involvedObject.kind=Node,involvedObject.name=gone-1,involvedObject.uid=gone-1';
    const { items } = await bench.api.read(`/api/v1/events?fieldSelector=${selector}`);
    expect(items).toMatchObject([{ ...notice, source: { component: 'kuberoll' }, count: 1 }]);
  });
}
