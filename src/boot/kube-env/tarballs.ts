import { distroOf } from './scripts.ts';
import { readKubeEnv } from './text.ts';
import { unique } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { publicPart } from '../../core/secrets.ts';
import { storage_v1 } from '../../gce/apis.ts';
import { rootUrlOf } from '../../gce/google.ts';
import type { InstanceProperties } from '../../gce/types.ts';
import { readRegistryAccess } from '../../release/artifacts/access.ts';
import { probeDownload } from '../../release/check/file.ts';
import { Prober } from '../../release/check/prober.ts';
import { fault, type Verdict, verdictOf } from '../../release/check/verdict.ts';
import type { Session } from '../../session/session.ts';
import { liveMetadata } from '../../machine/properties.ts';

// The tarballs that kube-env names, each on a list of mirrors.

const STAGED = /^https:\/\/storage\.googleapis\.com\/(kubernetes-staging-[^/]+)\/(.+)$/;

/** Only the VMs may have a way there, so only "missing" refuses. */
export async function checkTarballs(session: Session, vm: InstanceProperties): Promise<Finding[]> {
  return (await probeTarballs(session, [vm])).flatMap((tarball) => {
    if (tarball.status === 'present') return [];
    const message = `${tarball.destination}, which kube-env names, is ${tarball.status}: ${tarball.reason}.`;
    return tarball.status === 'missing'
      ? error(
          'artifacts',
          message,
          'No new VM can boot without it. Put it back, or upgrade to a published version.',
        )
      : warning('artifacts', message, 'New VMs must be able to download it.');
  });
}

/** Each with the best verdict of its mirrors. */
export async function probeTarballs(
  session: Session,
  vms: InstanceProperties[],
): Promise<(Verdict & { destination: string })[]> {
  const { spec, env } = session;
  const prober = new Prober(session, (await readRegistryAccess(spec.registry, spec.dir, env)).ca);
  const probe = (url: string) => (STAGED.test(url) ? probeStaged(session, url) : probeDownload(prober, url));
  const probes = unique(vms.flatMap(mirrorListsOf)).map(async (list) => {
    const urls = list.split(',').filter((url) => URL.canParse(url));
    const verdicts = await Promise.all(urls.map((url) => verdictOf(probe(url))));
    const best =
      verdicts.find(({ status }) => status === 'present') ??
      verdicts.find(({ status }) => status !== 'missing') ??
      verdicts[0];
    return best ? { ...best, destination: publicPart(urls.join()) } : [];
  });
  return (await Promise.all(probes)).flat();
}

function mirrorListsOf(vm: InstanceProperties): string[] {
  const metadata = liveMetadata(vm);
  const kubeEnv = readKubeEnv(metadata.get('kube-env') ?? '');
  const companion = distroOf(metadata) === 'debian' ? 'SALT' : 'KUBE_MANIFESTS';
  return ['SERVER_BINARY', companion].flatMap((name) => kubeEnv.get(`${name}_TAR_URL`) ?? []);
}

/** Through the API, since the bucket that kube-up uploaded to may have been made private. */
async function probeStaged(session: Session, url: string): Promise<void> {
  const [, bucket, object] = STAGED.exec(url) ?? [];
  const { objects } = new storage_v1.Storage({ rootUrl: rootUrlOf('storage', session.env) });
  try {
    await session.google.call(session, { what: 'read it' }, (options) =>
      objects.get({ bucket, object }, options),
    );
  } catch (thrown) {
    throw hasCode(thrown, 'not-found') ? fault('missing', 'its bucket does not hold it') : thrown;
  }
}
