import { mirrorObjects } from './layout.ts';
import { type ClusterFacts, withLiveMirrors } from './record.ts';
import { hasCode } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import { readRegistryAccess, type RegistryAccess } from '../../release/artifacts/access.ts';
import { type Checksums, readChecksums } from '../../release/artifacts/checksums.ts';
import type { Artifact } from '../../release/artifacts/types.ts';
import { artifactFindings, type CheckedArtifact, probeArtifacts } from '../../release/check/artifacts.ts';
import { ReleaseSite } from '../../release/site.ts';
import { vmBucket } from '../../session/bucket.ts';
import type { Session } from '../../session/session.ts';

/** What a live cluster's boot record says of its mirrors. */
type Live = Pick<ClusterFacts, 'bucket' | 'prefix' | 'mirror'>;

const configured = ({ spec, env }: Session) => readRegistryAccess(spec.registry, spec.dir, env);

/** The config's CA and credentials. What it leaves out comes from the bucket, if that is for the same registry. */
async function mirrorAccess(session: Session, live?: Live): Promise<RegistryAccess> {
  const access = await configured(session);
  const stored = live?.mirror;
  if (!stored || (session.spec.registry?.host ?? stored.registry) !== stored.registry) return access;
  const read = async (name: string) => (await vmBucket(session, live).read(name))?.data.toString();
  if (stored.ca) access.ca ??= await read('mirror/ca.crt');
  if (!stored.credentials || access.username) return access;
  const [, username, password] = /^([^:]*):(.*)$/s.exec((await read('mirror/credentials')) ?? '') ?? [];
  return { ...access, username, password };
}

/** The check `artifacts`: all that is missing, forbidden or out of reach. */
export async function checkArtifacts(
  session: Session,
  artifacts: Artifact[],
  live?: Live,
): Promise<Finding[]> {
  return artifactFindings(await probeMirror(session, artifacts, live));
}

export async function probeMirror(
  session: Session,
  artifacts: Artifact[],
  live?: Live,
): Promise<CheckedArtifact[]> {
  const { registry } = withLiveMirrors(session.spec, live ?? {});
  return probeArtifacts(session, artifacts, { registry, ...(await mirrorAccess(session, live)) });
}

/** Where only the VMs can reach the mirror, the checksums come from their publishers instead. */
export async function readPinnedChecksums(
  session: Session,
  artifacts: Artifact[],
  live?: Live,
): Promise<Checksums> {
  const { ca } = await mirrorAccess(session, live);
  const [mirror, publishers] = [new ReleaseSite(session, ca), new ReleaseSite(session)];
  const isWaived = session.spec.upgrade.waive.includes('artifacts');
  return readChecksums(artifacts, (url) =>
    mirror.text(url).catch((error: unknown) => {
      const source = artifacts.find(({ destination }) => destination === url)?.source ?? url;
      const isClosed = hasCode(error, 'unreachable', 'untrusted', 'no-release');
      if (isWaived && isClosed && source !== url) return publishers.text(source);
      throw error;
    }),
  );
}

/** The objects under `mirror/` that the config has otherwise than the bucket. */
export async function staleMirrorObjects(
  session: Session,
  live?: Live,
): Promise<[name: string, text: string][]> {
  const bucket = vmBucket(session, live);
  const wanted = Object.entries(mirrorObjects(await configured(session)));
  const stored = await Promise.all(wanted.map(([name]) => bucket.read(name)));
  return wanted.filter(([, text], index) => stored[index]?.data.toString() !== text);
}

/** Gives the VMs the config's CA and credentials. The caller holds the lock. */
export async function refreshMirror(session: Session, live?: Live): Promise<void> {
  for (const [name, text] of await staleMirrorObjects(session, live)) {
    await vmBucket(session, live).write(name, text);
  }
}
