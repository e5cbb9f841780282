import { addCatalog } from './compute/catalog.ts';
import { Leases } from './compute/leases.ts';
import type { Compute } from './compute/state.ts';
import { hostProject } from './compute/shared-vpc.ts';
import { Store } from './compute/store.ts';
import { Project } from './google/project.ts';
import type { Machine, Machines } from './machines.ts';
import { Network } from './network.ts';
import { seededRandom } from './random.ts';
import { Catalog } from './registry/catalog.ts';
import { type Files, mirrorFiles, releaseFiles } from './release/site.ts';
import { publicationsOf } from './release/versions.ts';
import { isHealthy } from './routing.ts';
import { bootMsOf, type Scenario } from './scenario.ts';
import { type Time, Timers } from './timers.ts';
import type { Traffic } from './traffic.ts';
import type { Urls, World } from './world.ts';

export interface Parts {
  time: Time;
  traffic: Traffic;
  machines: () => Machines;
  onBoot: (machine: Machine) => void;
}

const is2016 = ({ cluster }: Scenario) => cluster?.madeBy === 'kube-up-2016';

/** An empty project, in which nothing goes wrong yet. */
export function assemble(scenario: Scenario, { time, traffic, machines, onBoot }: Parts): World {
  const project = new Project(scenario.project, time);
  const missing = new Set<RegExp>();
  const compute: Compute = {
    project,
    host: scenario.sharedVpc && hostProject(project, scenario.sharedVpc),
    settings: {
      metadataLimit: 262_144,
      lagMs: 0,
      instanceIds: scenario.instanceIds,
      quotas: new Map(),
      stockouts: new Set(),
      outages: new Set(),
    },
    store: new Store(project, time),
    leases: new Leases(),
    timers: new Timers(time),
    random: seededRandom(scenario.seed),
    vms: new Map(),
    groups: new Map(),
    memberships: new Map(),
    operations: { running: new Map(), byRequestId: new Map(), waits: 0 },
    snapshotTimes: new Map(),
    announced: '',
    seeding: true,
    get machines() {
      return machines();
    },
    onBoot,
    onCrash: (error) => traffic.crash(error),
    isHealthy: (machine, port) => isHealthy(world, machine, port),
  };
  const { zones = [], groups = [] } = scenario.cluster ?? {};
  addCatalog(compute.store, [scenario.zone, ...zones, ...groups.flatMap(({ zone }) => zone ?? [])]);
  const world: World = {
    scenario,
    time,
    compute,
    traffic,
    missing,
    storage: { project, time, buckets: new Map(), lastGeneration: 0 },
    sites: sitesOf(scenario, missing),
    network: new Network(),
    urls: {} as Urls,
    residences: new Map(),
    sabotage: new Set(),
    accidents: new Set(),

    spentClaims: new Set(),
    isOpen: false,
  };
  return world;
}

function sitesOf(scenario: Scenario, missing: Set<RegExp>): World['sites'] {
  const isMissing = (name: string) => [...missing].some((pattern) => pattern.test(name));
  const unlessMissing =
    (files: Files): Files =>
    (path) =>
      isMissing(path) ? undefined : files(path);
  const release = releaseFiles({
    ...publicationsOf(is2016(scenario) ? 2016 : 2026),
    ...scenario.publications,
  });
  return {
    release: unlessMissing(release),
    downloads: unlessMissing(mirrorFiles(release)),
    registry: new Catalog({ ...scenario.registry, isMissing }),
  };
}

/** Ends the setting up: from here on the scenario's troubles apply, and all is logged. */
export function open(world: World): void {
  const { scenario, compute, traffic } = world;
  const { settings, project } = compute;
  settings.metadataLimit = scenario.metadataLimit ?? (is2016(scenario) ? 32_768 : 262_144);
  // A recreate spends a quarter of the boot time unseen, and the next deleting the old VM.
  settings.lagMs = Math.min(bootMsOf(scenario)[0] / 4, 1000);
  for (const [metric, limit] of Object.entries(scenario.quotas))
    if (limit !== undefined) settings.quotas.set(metric, limit);
  for (const zone of scenario.stockouts) settings.stockouts.add(zone);
  for (const zone of scenario.outages) settings.outages.add(zone);
  project.constraints = { ...scenario.constraints, externalAddresses: scenario.externalAddresses };
  for (const permission of scenario.denied) project.denied.add(permission);
  for (const service of scenario.disabledApis) project.disabledApis.add(service);
  for (const pattern of scenario.missing) world.missing.add(new RegExp(pattern));
  for (const fault of scenario.faults) traffic.inject(fault);
  traffic.requests.length = 0;
  compute.seeding = false;
  world.isOpen = true;
}
