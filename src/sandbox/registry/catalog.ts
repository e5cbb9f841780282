import { hashOf } from '../release/files.ts';
import { RELEASES } from '../release/versions.ts';

const INDEX = 'application/vnd.oci.image.index.v1+json';
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

const COMPONENT = /^kube-(apiserver|controller-manager|scheduler|proxy)$/;
const HELPERS: Record<string, RegExp> = {
  etcd: /^3\.\d+\.\d+-\d+$/,
  pause: /^3\.\d+(\.\d+)?$/,
  'coredns/coredns': /^v1\.\d+\.\d+$/,
  'cloud-provider-gcp/cloud-controller-manager': /^v3\d\.\d+\.\d+$/,
  'cloud-provider-gcp/gcp-compute-persistent-disk-csi-driver': /^v1\.\d+\.\d+$/,
  'sig-storage/csi-provisioner': /^v\d\.\d+\.\d+$/,
  'sig-storage/csi-attacher': /^v\d\.\d+\.\d+$/,
  'sig-storage/csi-resizer': /^v\d\.\d+\.\d+$/,
  'sig-storage/csi-node-driver-registrar': /^v\d\.\d+\.\d+$/,
  'autoscaling/cluster-autoscaler': /^v1\.\d+\.\d+$/,
};

export interface Content {
  mediaType: string;
  body: Buffer;
  digest: string;
}

export interface Holdings {
  /** Beside Kubernetes' own, as `repository:tag`. */
  images: string[];
  architectures: string[];
  isMissing: (image: string) => boolean;
}

/** The images of a registry that mirrors registry.k8s.io. */
export class Catalog {
  private readonly byDigest = new Map<string, Content>();

  constructor(private readonly holdings: Holdings) {}

  has(repository: string, tag: string, architecture?: string): boolean {
    const { images, architectures, isMissing } = this.holdings;
    const image = `${repository}:${tag}`;
    const isOfficial = COMPONENT.test(repository)
      ? RELEASES.includes(tag)
      : HELPERS[repository]?.test(tag) === true;
    return (
      (isOfficial || images.includes(image)) &&
      !isMissing(image) &&
      (!architecture || architectures.includes(architecture))
    );
  }

  /** An index by its tag, or anything by the digest that an index has given out. */
  find(repository: string, reference: string): Content | undefined {
    if (reference.startsWith('sha256:')) return this.byDigest.get(`${repository}@${reference}`);
    if (!this.has(repository, reference)) return undefined;
    const manifests = this.holdings.architectures.map((architecture) => {
      const platform = { os: 'linux', architecture };
      const labels = { image: `${repository}:${reference}` };
      const config = this.keep(repository, 'application/vnd.oci.image.config.v1+json', {
        ...platform,
        config: { Labels: labels },
      });
      const manifest = { schemaVersion: 2, mediaType: MANIFEST, config: describe(config), layers: [] };
      return { ...describe(this.keep(repository, MANIFEST, manifest)), platform };
    });
    return this.keep(repository, INDEX, { schemaVersion: 2, mediaType: INDEX, manifests });
  }

  private keep(repository: string, mediaType: string, document: object): Content {
    const body = Buffer.from(JSON.stringify(document));
    const content = { mediaType, body, digest: `sha256:${hashOf('sha256', body)}` };
    this.byDigest.set(`${repository}@${content.digest}`, content);
    return content;
  }
}

const describe = ({ mediaType, digest, body }: Content) => ({ mediaType, digest, size: body.length });
