import { resolve } from 'node:path';
import { readConfigFile } from '../config/file.ts';
import { loadSpec, type Spec, type SpecOptions } from '../config/spec.ts';
import { VARIABLES } from '../config/variables.ts';
import { hasCode } from '../core/errors.ts';
import { type Finding, warning } from '../core/findings.ts';
import { report, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { listed } from '../core/words.ts';
import { regionOf } from '../gce/paths.ts';
import { openSession, type Session } from '../session/session.ts';
import { CLUSTER, type StoredCluster } from '../state/cluster.ts';
import { readDocument } from '../state/document.ts';

type LocalCheck = (spec: Spec) => Promise<Finding[]>;

/** The cluster that the flags, variables and file name. `checkLocal` judges the user's input before any request. */
export async function openAsGiven(
  command: string,
  options: SpecOptions,
  runtime: Runtime,
  checkLocal?: LocalCheck,
): Promise<Session> {
  const spec = await loadSpec(options, runtime);
  report(runtime, [
    ...(await checkSameCluster(spec, options, runtime)),
    ...((await checkLocal?.(spec)) ?? []),
  ]);
  return openSession(command, spec, runtime);
}

/** The same, but with no file, the spec that is stored takes its place. */
export async function openCluster(
  command: string,
  options: SpecOptions,
  runtime: Runtime,
  checkLocal?: LocalCheck,
): Promise<Session> {
  const session = await openAsGiven(command, options, runtime, checkLocal);
  const stored = session.spec.file ? undefined : await readStored(session);
  if (!stored) return session;

  // The spec names the mirrors that VMs boot from, so it must not come from a stranger's bucket.
  await session.store.inspect();
  const { spec: settings, leftOut } = stored.pending ?? stored;
  if (leftOut.length > 0) {
    const message = `With no cluster file, this run goes without ${listed(leftOut)}.`;
    warn(runtime, 'stored-spec', message, 'Pass --config to run hooks and render templates again.');
  }
  const location = `${session.store.location}/${CLUSTER.name}`;
  return openSession(command, await loadSpec(options, runtime, settings, location), runtime);
}

/** A variable beats the file, so one that was left in the shell can point a command at another cluster. */
async function checkSameCluster(
  spec: Spec,
  { config }: SpecOptions,
  { cwd, env }: Runtime,
): Promise<Finding[]> {
  const variables = VARIABLES.filter(
    ({ name, key }) => env[name] && ['project', 'name', 'zone'].includes(key),
  );
  if (!spec.file || variables.length === 0) return [];
  const inFile = (await readConfigFile(resolve(cwd, config ?? spec.file))).data as
    Record<string, unknown> | undefined;
  return variables.flatMap(({ name, key }) => {
    const [theirs, ours] = [inFile?.[key], env[name] ?? ''];
    if (
      typeof theirs !== 'string' ||
      (key === 'zone' ? regionOf(theirs) === regionOf(ours) : theirs === ours)
    )
      return [];
    const message = `${spec.file} has ${key} ${theirs}, but ${name} is ${ours}. This run is for cluster ${spec.name} in project ${spec.project}.`;
    return warning(
      'other-cluster',
      message,
      `A variable beats the file. If the file is meant, unset ${name}.`,
    );
  });
}

async function readStored(session: Session): Promise<StoredCluster | undefined> {
  try {
    return (await readDocument(session.store, CLUSTER)).content;
  } catch (error) {
    // Looking at a cluster that the original scripts made needs no right to Storage.
    if (!hasCode(error, 'forbidden', 'api-disabled')) throw error;
    warn(session, 'stored-spec', error, 'Going on without any settings that are stored there.');
    return undefined;
  }
}
