import { createServer, type Server } from 'node:http';
import { computeApi } from './compute/api.ts';
import { iamApi } from './google/iam.ts';
import { resourceManagerApi } from './google/resource-manager.ts';
import { listen } from './http.ts';
import { registryApi } from './registry/api.ts';
import { fileApi } from './release/site.ts';
import { route } from './routing.ts';
import { storageApi } from './storage/api.ts';
import type { Urls, World } from './world.ts';

/** Gives each API a port of its own, since some clients drop any path from an endpoint. Fills in `world.urls`. */
export async function startServers(world: World): Promise<() => Promise<unknown>> {
  const { compute, storage, scenario, sites, traffic, network } = world;
  const { project } = compute;
  const bucketPolicies = () => [...storage.buckets.values()].map(({ policy }) => policy);
  const apis = [
    computeApi(compute),
    storageApi(storage),
    resourceManagerApi(project, compute.host),
    iamApi({ project, bucketPolicies, lagMs: () => (world.isOpen ? scenario.newAccountSeconds * 1000 : 0) }),
    fileApi('release', sites.release),
    fileApi('downloads', sites.downloads),
    registryApi(sites.registry, scenario.registry),
  ];
  const serve = async (name: string, server: Server) => {
    const listening = await listen(server);
    world.urls[name as keyof Urls] = `http://127.0.0.1:${listening.port}`;
    return listening;
  };
  const running = await Promise.all([
    ...apis.map((api) => serve(api.name, createServer(traffic.listener(api)))),
    serve(
      'proxy',
      network.proxy((address, port) => route(world, address, port)),
    ),
  ]);
  return () => Promise.all(running.map((server) => server.close()));
}
