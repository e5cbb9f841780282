import type { Config } from '../../config/schema.ts';
import { hasCode } from '../../core/errors.ts';
import { readRegistryAccess, type RegistryAccess } from '../../release/artifacts/access.ts';
import { readChecksums } from '../../release/artifacts/checksums.ts';
import { resolveArtifacts, resolveComponents } from '../../release/artifacts/resolve.ts';
import type { Artifact, Consumer } from '../../release/artifacts/types.ts';
import { artifactFindings, type CheckedArtifact, probeArtifacts } from '../../release/check/artifacts.ts';
import type { ComponentName } from '../../release/components.ts';
import { ReleaseSite } from '../../release/site.ts';
import type { Reader, Session } from '../../session/session.ts';
import { mirrorObjects } from '../layout.ts';
import { type ClusterFacts, withLiveMirrors } from './record.ts';
import { standInChecksums } from './stand-ins.ts';

/** What a live cluster's boot record says of its mirrors and its etcd. */
type Live = Pick<ClusterFacts, 'bucket' | 'prefix' | 'mirror' | 'controlPlane'>;

const configured = ({ spec, env }: Reader) => readRegistryAccess(spec.registry, spec.dir, env);

/** The config's CA and credentials. What it leaves out comes from the bucket, if that is for the same registry. */
async function mirrorAccess(reader: Reader, live?: Live): Promise<RegistryAccess> {
  const access = await configured(reader);
  const stored = live?.mirror;
  if (!stored || (reader.spec.registry?.host ?? stored.registry) !== stored.registry) return access;
  const read = async (name: string) => (await reader.bucket(live).read(name))?.data.toString();
  if (stored.ca) access.ca ??= await read('mirror/ca.crt');
  if (!stored.credentials || access.username) return access;
  const [, username, password] = /^([^:]*):(.*)$/s.exec((await read('mirror/credentials')) ?? '') ?? [];
  return { ...access, username, password };
}

export async function probeMirror(
  reader: Reader,
  artifacts: Artifact[],
  live?: Live,
): Promise<CheckedArtifact[]> {
  const { registry } = withLiveMirrors(reader.spec, live ?? {});
  return probeArtifacts(reader, artifacts, { registry, ...(await mirrorAccess(reader, live)) });
}

/** What newly rendered scripts will fetch. */
export function artifactsFor(config: Config, version: string, roles: Consumer[], live?: Live): Artifact[] {
  const scope = { roles, etcdVersion: live?.controlPlane?.etcdVersion };
  return roles.length > 0 ? resolveArtifacts(withLiveMirrors(config, live ?? {}), version, scope) : [];
}

export const componentImages = (config: Config, version: string, names: ComponentName[], live?: Live) =>
  resolveComponents(withLiveMirrors(config, live ?? {}), version, names);

/** Probes those, and reads the checksums to write into the scripts. */
export async function pinDownloads(reader: Reader, artifacts: Artifact[], live?: Live) {
  const findings = artifactFindings(await probeMirror(reader, artifacts, live));
  const isWaived = reader.spec.upgrade.waive.includes('artifacts');
  // A plan that will be refused goes on with stand-ins, so that its other findings are reported too.
  if (findings.length > 0 && !isWaived) return { findings, checksums: standInChecksums(artifacts) };

  const mirror = new ReleaseSite(reader, (await mirrorAccess(reader, live)).ca);
  const checksums = await readChecksums(artifacts, (url) =>
    mirror.text(url).catch((error: unknown) => {
      // Where only the VMs can reach the mirror, the checksums come from their publishers instead.
      const source = artifacts.find(({ destination }) => destination === url)?.source ?? url;
      const isClosed = hasCode(error, 'unreachable', 'untrusted', 'no-release');
      if (isWaived && isClosed && source !== url) return new ReleaseSite(reader).text(source);
      throw error;
    }),
  );
  return { findings, checksums };
}

/** The objects under `mirror/` that the config has otherwise than the bucket. */
export async function staleMirrorObjects(
  reader: Reader,
  live?: Live,
): Promise<[name: string, text: string][]> {
  const bucket = reader.bucket(live);
  const wanted = Object.entries(mirrorObjects(await configured(reader)));
  const stored = await Promise.all(wanted.map(([name]) => bucket.read(name)));
  return wanted.filter(([, text], index) => stored[index]?.data.toString() !== text);
}

/** Gives the VMs the config's CA and credentials. The caller holds the lock. */
export async function updateMirror(session: Session, live?: Live): Promise<void> {
  for (const [name, text] of await staleMirrorObjects(session, live)) {
    await session.bucket(live).write(name, text);
  }
}
