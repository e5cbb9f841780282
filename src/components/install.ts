import pMap from 'p-map';
import { type ClusterFacts, componentImages } from '../boot/new-cluster.ts';
import { MINUTE } from '../core/duration.ts';
import { refuseOnErrors } from '../core/errors.ts';
import { orWarn, say } from '../core/report.ts';
import { type Wait, waitFor } from '../core/wait.ts';
import { manifestOf } from '../kube/manifests.ts';
import { rolloutPending } from '../kube/rollout.ts';
import type { Session } from '../session/session.ts';
import { CATALOG } from './catalog.ts';
import { deleteObject } from './objects.ts';
import { checkNamesFree, outdated, placesOf, type Removal, type Rendered } from './plan.ts';
import { installedComponents, renderComponent } from './render.ts';
import { revokeRoles } from './roles.ts';

/** What is missing or differs, of each component. */
const dueOf = ({ kube }: Session, components: Rendered[]) =>
  pMap(components, async (one) => ({ name: one.name, objects: await outdated(kube, one) }));

async function applyDue(session: Session, due: Awaited<ReturnType<typeof dueOf>>): Promise<void> {
  for (const { name, objects } of due) {
    for (const { path, object } of objects) await session.kube.apply(path, manifestOf(object).text);
    if (objects.length > 0) say(session, CATALOG[name].title, 'applied');
  }
}

export async function installComponents(session: Session, components: Rendered[]): Promise<void> {
  const due = await dueOf(session, components);
  // The plan could not look if the API server was down, or if the current context was another cluster's.
  for (const { name, objects } of due) refuseOnErrors(checkNamesFree(name, objects));
  await applyDue(session, due);
}

/** Returns once each runs on every master. One dead node can hold up a node agent for ever, so that only warns. */
export async function awaitComponents(session: Session, components: Rendered[]): Promise<void> {
  const { bootTimeout } = session.spec.upgrade;
  const awaitRollout = (name: string, timeoutMs: number) => {
    const wait: Wait = {
      what: `DaemonSet kube-system/${name} to roll out`,
      timeoutMs,
      eager: true,
      code: 'component-unready',
      remedy: `See \`kubectl -n kube-system describe pods -l k8s-app=${name}\`, and their logs. A new role can take seven minutes to work. Then run the same command again.`,
    };
    return waitFor(session, wait, () => rolloutPending(session.kube, name, 1));
  };
  for (const { name } of components) {
    const { controller, agent } = CATALOG[name];
    await awaitRollout(controller, bootTimeout);
    if (agent)
      await orWarn(
        session,
        'component-unready',
        'Pods on the other nodes cannot mount disks until it has.',
        () => awaitRollout(agent, Math.min(bootTimeout, 5 * MINUTE)),
      );
  }
}

/** Takes the installed components to the releases that go with these masters. */
export async function moveComponents(session: Session, masters: ClusterFacts & { version: string }) {
  const components = [...(await installedComponents(session.kube))].map(([name, settings]) => ({
    name,
    objects: renderComponent(name, settings, componentImages(session.spec, masters.version, [name], masters)),
  }));
  await applyDue(session, await dueOf(session, components));
  await awaitComponents(session, components);
}

export async function removeComponents(session: Session, { removed, revocations }: Removal): Promise<void> {
  for (const { name, objects } of removed) {
    for (const place of await placesOf(session.kube, objects)) await deleteObject(session, place);
    say(session, CATALOG[name].title, 'removed');
  }
  await revokeRoles(session, revocations);
}
