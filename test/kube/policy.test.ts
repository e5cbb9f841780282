import { IN_PLACE, nodeCluster, web } from '../support/harness.ts';

test('API discovery is not repeated for each drained node', async () => {
  const box = await nodeCluster({ nodes: 4 }, { manifests: web(4) });

  await box.upgrade(IN_PLACE);

  const paths = box.requests.map(({ path }) => path);
  const sinceFirstEviction = paths.slice(paths.findIndex((path) => path.endsWith('/eviction')));
  expect(sinceFirstEviction.filter((path) => path.endsWith('/eviction')).length).toBeGreaterThan(3);
  expect(sinceFirstEviction.filter((path) => ['/api/v1', '/apis'].includes(path))).toEqual([]);
});
