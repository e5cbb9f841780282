import pMap from 'p-map';
import { type ClusterFacts, componentImages, probeMirror } from '../boot/new-cluster.ts';
import type { Spec } from '../config/spec.ts';
import type { Change } from '../core/change.ts';
import { when } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { locate, nameOf } from '../gce/paths.ts';
import type { KubeReader } from '../kube/client.ts';
import { hasAll, type KubeObject, locator, type Place } from '../kube/manifests.ts';
import { rolloutPending } from '../kube/rollout.ts';
import type { PersistentVolume } from '../kube/types.ts';
import { artifactFindings } from '../release/check/artifacts.ts';
import { type ComponentName, COMPONENTS, componentsIn } from '../release/components.ts';
import type { Reader } from '../session/session.ts';
import { CATALOG, CSI_DRIVER } from './catalog.ts';
import { COMPONENT_LABEL, installedComponents, renderComponent, type Settings } from './render.ts';
import { changesToRoles, type Emails, type Grant, planRoles, type RolesPlan } from './roles.ts';
import { settingsFor, type Surroundings } from './settings.ts';

export interface Rendered {
  name: ComponentName;
  objects: KubeObject[];
}

export interface ComponentPlan {
  /** All that are to run. */
  wanted: Rendered[];
  removed: Rendered[];
  roles: RolesPlan;
  /** What installing does. */
  changes: Change[];
  /** Whether objects are applied through the user's own context. */
  patchesLiveCluster: boolean;
  findings: Finding[];
}

export interface Removal {
  removed: Rendered[];
  revocations: Grant[];
}

export interface Wish extends Surroundings {
  emails: Emails;
  /** Of the masters. */
  version: string;
  record?: ClusterFacts;
  /** Whether Kubernetes can be asked what is installed. */
  isServing: () => Promise<boolean>;
  /** For `apply`, which also removes. */
  isExact: boolean;
  prune?: boolean;
}

/** `undefined` for an `up` that asks for none. */
export async function planComponents(reader: Reader, wish: Wish): Promise<ComponentPlan | undefined> {
  const { spec } = reader;
  const { version, record, isExact, prune } = wish;
  const asked = componentsIn(spec);
  if (asked.length === 0 && !isExact) return undefined;
  const kube = (await wish.isServing()) ? reader.kube : undefined;
  const installed = kube ? await installedComponents(kube) : new Map<ComponentName, Settings>();
  // Services and volumes depend on the other two, so leaving one out of the file is not enough to remove it.
  const isKept = (name: ComponentName) =>
    isExact && !prune && name !== 'autoscaler' && installed.has(name) && spec.components[name] === undefined;
  const names = COMPONENTS.filter((name) => asked.includes(name) || isKept(name));
  const render = (name: ComponentName, settings: Settings): Rendered => ({
    name,
    objects: renderComponent(name, settings, componentImages(spec, version, [name], record)),
  });
  const wanted = await pMap(names, async (name) => render(name, await settingsFor(name, spec, wish, kube)));
  const unwanted = [...installed].filter(([name]) => !names.includes(name));
  const removed = when(isExact, ...unwanted).map(([name, settings]) => render(name, settings));

  const stale = await pMap(wanted, async (one) => ({ ...one, due: kube && (await outdated(kube, one)) }));
  const due = stale.filter((one) => one.due?.length !== 0);
  // An earlier run may have applied one, and then given up waiting for it.
  const unready = await pMap(stale, async ({ name, due: objects }): Promise<Change[]> => {
    if (!kube || objects?.length !== 0) return [];
    const pending = await rolloutPending(kube, CATALOG[name].controller, 1);
    const detail = 'wait until it is Ready on every master';
    return when(pending !== undefined, {
      action: 'change',
      kind: 'component',
      name: CATALOG[name].title,
      detail,
    });
  });
  const planned = await planRoles(reader, names, wish.emails);
  // Without an API server, nothing says which components are left to use a role.
  const roles = isExact && kube ? planned : { ...planned, revocations: [] };

  return {
    wanted,
    removed,
    roles,
    patchesLiveCluster: kube !== undefined && due.length > 0,
    changes: [
      ...roles.customRoles.map(({ name }): Change => ({ action: 'create', kind: 'role', name })),
      ...changesToRoles('create', roles.grants),
      ...due.map(({ name, due: objects = [] }): Change => ({
        action: installed.has(name) ? 'change' : 'create',
        kind: 'component',
        name: CATALOG[name].title,
        detail: detailOf(name, wish, installed.has(name) ? objects : []),
      })),
      ...unready.flat(),
    ],
    findings: [
      ...(await probeComponents(
        reader,
        due.map(({ name }) => name),
        version,
        record,
      )),
      ...due.flatMap(({ name, due: objects = [] }) => checkNamesFree(name, objects)),
      ...COMPONENTS.filter(isKept).map(keptWarning),
      ...when(
        names.includes('cloudController') && !installed.has('cloudController'),
        ...hostRoles(spec, wish),
      ),
    ],
  };
}

export const changesToRemove = ({ removed, revocations }: Removal): Change[] => [
  ...removed.map(({ name }): Change => ({ action: 'delete', kind: 'component', name: CATALOG[name].title })),
  ...changesToRoles('delete', revocations),
];

export async function probeComponents(
  reader: Reader,
  names: ComponentName[],
  version: string,
  live?: ClusterFacts,
): Promise<Finding[]> {
  if (names.length === 0) return [];
  return artifactFindings(
    await probeMirror(reader, componentImages(reader.spec, version, names, live), live),
  );
}

export interface Outdated extends Place {
  object: KubeObject;
  live?: KubeObject;
}

/** Those of a component's objects that are missing, or not as rendered. */
export async function outdated(kube: KubeReader, { objects }: Rendered): Promise<Outdated[]> {
  const placed = await placesOf(kube, objects);
  const all = await pMap(placed, async (one) => ({ ...one, live: await kube.find<KubeObject>(one.path) }));
  return all.filter(({ live, object }) => !hasAll(live, object));
}

/** Every release that kuberoll boots serves the kinds of its own manifests. */
export function placesOf(kube: KubeReader, objects: KubeObject[]): Promise<Omit<Outdated, 'live'>[]> {
  const placeOf = locator(kube);
  return pMap(objects, async (object) => ({ ...((await placeOf(object)) as Place), object }));
}

const describe = (objects: Place[]) => listed(objects.map(({ kind, name }) => `${kind} ${name}`));

function detailOf(name: ComponentName, { groups }: Wish, objects: Place[]): string | undefined {
  if (name !== 'autoscaler') return describe(objects) || undefined;
  return groups
    .map(({ path, min, max }) => `${min} to ${max} in ${nameOf(path)} (${locate(path).zone})`)
    .join(', ');
}

/** Two controllers would fight over the same Services, disks or groups. */
export function checkNamesFree(name: ComponentName, objects: Outdated[]): Finding[] {
  const foreign = objects.filter(({ live }) => live && !live.metadata?.labels?.[COMPONENT_LABEL]);
  const message = `The built-in ${CATALOG[name].title} would overwrite ${describe(foreign)}, which kuberoll did not make.`;
  const remedy = 'Remove your own installation of it first, or keep that and leave this one out of the file.';
  return when(foreign.length > 0, error('component-conflict', message, remedy));
}

/** kuberoll grants nothing in the host project of a Shared VPC. */
function hostRoles({ project }: Spec, { network, emails }: Wish): Finding[] {
  const host = locate(network).project;
  return when(
    host !== project,
    warning(
      'shared-vpc',
      `The cloud controller makes its firewall rules in ${host}, where kuberoll grants it no role.`,
      `Grant ${listed(emails.master)} roles/compute.networkUser and roles/compute.securityAdmin there.`,
    ),
  );
}

const keptWarning = (name: ComponentName) =>
  warning(
    'not-applied',
    `The cluster file no longer names the ${CATALOG[name].title}, which stays.`,
    `Put it back, or remove it with \`components.${name}: false\` or --prune.`,
  );

interface Service extends Pick<PersistentVolume, 'metadata'> {
  spec?: { type?: string; loadBalancerClass?: string };
}

/** Nothing would be left to update or delete these, nor to let a pod with a volume move. */
export async function checkUnused(kube: KubeReader, name: ComponentName): Promise<Finding[]> {
  if (name === 'autoscaler') return [];
  const users =
    name === 'cloudController'
      ? (await kube.list<Service>('/api/v1/services'))
          .filter(({ spec }) => spec?.type === 'LoadBalancer' && !spec.loadBalancerClass)
          .map(({ metadata }) => `Service ${metadata.namespace}/${metadata.name}`)
      : (await kube.list<PersistentVolume>('/api/v1/persistentvolumes'))
          .filter(({ spec }) => spec.csi?.driver === CSI_DRIVER)
          .map(({ metadata }) => `PersistentVolume ${metadata.name}`);
  const message = `The ${CATALOG[name].title} would be removed, but it serves ${listed(users)}.`;
  return when(users.length > 0, error('component-in-use', message, 'Delete those first, or keep it.'));
}
