import { storage_v1 } from 'googleapis/build/src/apis/storage/v1.js';
import { distroOf } from '../boot/kube-env/scripts.ts';
import { readKubeEnv } from '../boot/kube-env/text.ts';
import { type BootRecord, withLiveMirrors } from '../boot/kubeadm/record.ts';
import type { Spec } from '../config/spec.ts';
import { hasCode } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { publicPart } from '../core/secrets.ts';
import { rootUrlOf } from '../gce/google.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { readRegistryAccess } from '../release/artifacts/access.ts';
import { type Artifact, resolveArtifacts } from '../release/artifacts/resolve.ts';
import { probeDownload } from '../release/check/file.ts';
import { Prober } from '../release/check/prober.ts';
import { fault, verdictOf } from '../release/check/verdict.ts';
import { bootRecordOf } from './masters/find.ts';
import { checkArtifacts } from './mirror.ts';
import type { Session } from './session.ts';
import { liveMetadata } from './templates/properties.ts';

// A new boot disk downloads everything again, so an old template or body needs its files as much as a new one.

export async function checkDownloads(session: Session, vm: InstanceProperties): Promise<Finding[]> {
  const record = bootRecordOf(vm);
  return record
    ? checkArtifacts(session, artifactsOf(session.spec, record), record)
    : checkTarballs(session, vm);
}

/** A template that exists has its version and its mirrors written in, whatever the spec says today. */
export function artifactsOf(spec: Spec, record: BootRecord): Artifact[] {
  const { role, architecture, version, controlPlane } = record;
  const config = withLiveMirrors({ ...spec, registry: undefined, downloads: undefined }, record);
  return resolveArtifacts(config, version, {
    roles: [{ role, architecture }],
    etcdVersion: controlPlane?.etcdVersion,
  });
}

const STAGED = /^https:\/\/storage\.googleapis\.com\/(kubernetes-staging-[^/]+)\/(.+)$/;

/** Those that kube-env names, each on a list of mirrors. Only the VMs may have a way there, so only "missing" refuses. */
export async function checkTarballs(session: Session, vm: InstanceProperties): Promise<Finding[]> {
  const { spec, env } = session;
  const metadata = liveMetadata(vm);
  const kubeEnv = readKubeEnv(metadata.get('kube-env') ?? '');
  const prober = new Prober(session, (await readRegistryAccess(spec.registry, spec.dir, env)).ca);
  const probe = (url: string) => (STAGED.test(url) ? probeStaged(session, url) : probeDownload(prober, url));
  const companion = distroOf(metadata) === 'debian' ? 'SALT' : 'KUBE_MANIFESTS';
  const checks = ['SERVER_BINARY', companion].map(async (name) => {
    const urls =
      kubeEnv
        .get(`${name}_TAR_URL`)
        ?.split(',')
        .filter((url) => URL.canParse(url)) ?? [];
    const faults = (await Promise.all(urls.map((url) => verdictOf(probe(url))))).filter(
      (one) => one.status !== 'present',
    );
    if (!faults[0] || faults.length < urls.length) return [];
    const message = `${publicPart(urls.join())}, which kube-env names, is ${faults[0].status}: ${faults[0].reason}.`;
    return faults.every(({ status }) => status === 'missing')
      ? [
          error(
            'artifacts',
            message,
            'No new VM can boot without it. Put it back, or upgrade to a published version.',
          ),
        ]
      : [warning('artifacts', message, 'New VMs must be able to download it.')];
  });
  return (await Promise.all(checks)).flat();
}

/** Through the API, since the bucket that kube-up uploaded to may have been made private. */
async function probeStaged(session: Session, url: string): Promise<void> {
  const [, bucket, object] = STAGED.exec(url) ?? [];
  const { objects } = new storage_v1.Storage({ rootUrl: rootUrlOf('storage', session.env) });
  try {
    await session.google.call(session, { what: 'read it' }, (options) =>
      objects.get({ bucket, object }, options),
    );
  } catch (failure) {
    throw hasCode(failure, 'not-found') ? fault('missing', 'its bucket does not hold it') : failure;
  }
}
