import { error, warning } from '../../core/findings.ts';
import { publicPart } from '../../core/secrets.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { readRegistryAccess } from '../../release/artifacts/access.ts';
import { probeDownload } from '../../release/check/file.ts';
import { Prober } from '../../release/check/prober.ts';
import { fault, verdictOf } from '../../release/check/verdict.ts';
import type { Reader } from '../../session/session.ts';
import type { Downloads } from '../types.ts';
import { distroOf } from './scripts.ts';
import { readKubeEnv } from './text.ts';

const STAGED = /^https:\/\/storage\.googleapis\.com\/(kubernetes-staging-[^/]+)\/(?:(.+)\/)?([^/]+)$/;

/** The tarballs that kube-env names. Only the VMs may have a way there, so only "missing" refuses. */
export async function checkTarballs(reader: Reader, live: LiveMetadata): Promise<Downloads> {
  const { spec, env } = reader;
  const prober = new Prober(reader, (await readRegistryAccess(spec.registry, spec.dir, env)).ca);
  const probe = (url: string) => (STAGED.test(url) ? probeStaged(reader, url) : probeDownload(prober, url));
  const kubeEnv = readKubeEnv(live.get('kube-env') ?? '');
  const downloads: Downloads = { findings: [], missing: [] };
  for (const name of ['SERVER_BINARY', distroOf(live) === 'debian' ? 'SALT' : 'KUBE_MANIFESTS']) {
    // Each is on a list of mirrors, of which the best counts.
    const urls = (kubeEnv.get(`${name}_TAR_URL`) ?? '').split(',').filter((url) => URL.canParse(url));
    const verdicts = await Promise.all(urls.map((url) => verdictOf(probe(url))));
    const best =
      verdicts.find(({ status }) => status === 'present') ??
      verdicts.find(({ status }) => status !== 'missing') ??
      verdicts[0];
    if (!best || best.status === 'present') continue;
    const where = publicPart(urls.join());
    const message = `${where}, which kube-env names, is ${best.status}: ${best.reason}.`;
    if (best.status === 'missing') downloads.missing.push(where);
    downloads.findings.push(
      best.status === 'missing'
        ? error(
            'artifacts',
            message,
            'No new VM can boot without it. Put it back, or upgrade to a published version.',
          )
        : warning('artifacts', message, 'New VMs must be able to download it.'),
    );
  }
  return downloads;
}

/** Through the API, since the bucket that kube-up uploaded to may have been made private. */
async function probeStaged(reader: Reader, url: string): Promise<void> {
  const [, bucket = '', prefix = '', name = ''] = STAGED.exec(url) ?? [];
  if (!(await reader.bucket({ bucket, prefix }).stat(name)))
    throw fault('missing', 'its bucket does not hold it');
}
