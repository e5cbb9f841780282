import type { Config } from '../config/schema.ts';
import type { Finding } from '../core/findings.ts';
import { type MetadataValue, nameOf } from '../metadata/value.ts';

type Mirrors = Pick<Config, 'registry' | 'downloads'>;

const PUBLIC_IMAGE =
  /(?<![\w./-])((?:[\w-]+\.)?(?:gcr|docker|quay|ghcr|nvcr)\.io|registry\.k8s\.io|public\.ecr\.aws|mcr\.microsoft\.com|registry\.gitlab\.com)\/[\w./:@-]+/g;
/** An image with no registry in its name comes from Docker Hub. */
const HUB_IMAGE =
  /(?:\b(?:docker|crictl|nerdctl|podman) +(?:image +)?(?:pull|run)(?: +(?:-[dit]+|--rm|--[\w-]+=\S+))* +|\bimage: +)["']?((?!localhost\/)[a-z\d][\w-]*(?:\/[\w.-]+)*(?::[\w.-]+)?)(?=["'\s]|$)/g;
const URL_START = /\b(?:https?|ftp):\/\/(?:[^\s/@]*@)?([\w.-]+)(?![\w.-]*[${])(:\d+)?(\/[\w./+-]*)?/g;
/** Hosts that a VM reaches with no route to the internet. Cloud Storage is left out: it serves public files too. */
const INSIDE =
  /^([^.]+|(10|127|169\.254|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+|.*\.(internal|local|svc)|(?!storage\.)[\w.-]+\.googleapis\.com)$/;

/** With a mirror set, what a user's value would still fetch from outside. `code` is the value without comments. */
export function checkPublicReferences(
  value: MetadataValue,
  code: string,
  { registry, downloads }: Mirrors,
): Finding[] {
  if (!registry && !downloads) return [];
  const mirrors = [registry?.host.split(/[:/]/)[0], downloads && new URL(downloads).hostname];
  const { file } = value;

  return value.text.split('\n').flatMap((text, index) => {
    if (/^\s*#/.test(text)) return [];
    const line = index + 1;
    const finding = (kind: 'image' | 'url', name: string): Finding[] => {
      const message = `${nameOf(value, line)} names the public ${kind === 'url' ? 'URL' : kind} ${name}, which bypasses the mirror.`;
      const mirror = kind === 'image' ? registry?.host : downloads;
      const remedy = `Copy it to ${mirror ?? 'a mirror'}, and name it there.`;
      return [{ severity: 'warning', code: `public-${kind}`, message, remedy, file, line }];
    };
    const images = [
      ...[...text.matchAll(PUBLIC_IMAGE)].flatMap(([name]) =>
        registry && name.startsWith(`${registry.host}/`) ? [] : name,
      ),
      ...[...text.matchAll(HUB_IMAGE)].map(([, name = '']) => name),
    ].filter((name) => code.includes(name));
    const urls = [...text.matchAll(URL_START)]
      .filter(([url, host = '']) => code.includes(url) && !INSIDE.test(host) && !mirrors.includes(host))
      // Credentials and the query are left out.
      .map(([url, host, port = '', path = '']) => `${url.split(':')[0]}://${host}${port}${path}`);
    return [
      ...images.flatMap((name) => finding('image', name)),
      ...urls.flatMap((url) => finding('url', url)),
    ];
  });
}
