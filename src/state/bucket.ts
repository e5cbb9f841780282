import { Readable } from 'node:stream';
import { MINUTE } from '../core/duration.ts';
import { failure, hasCode, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { storage_v1 } from '../gce/apis.ts';
import { type CallOptions, type Google, GoogleApi, rootUrlOf } from '../gce/google.ts';
import { type Binding, POLICY_VERSION } from '../gce/policy.ts';
import { Projects } from '../gce/projects.ts';
import type { Store, Stored } from './store.ts';

export interface BucketPlace {
  project: string;
  region: string;
  bucket: string;
  /** The cluster's folder within the bucket, with no slash at either end. */
  folder: string;
}

// Long enough for an etcd snapshot.
const TRANSFER_MS = 30 * MINUTE;
const timeoutFor = (bytes: number) => (bytes > 1_000_000 ? TRANSFER_MS : undefined);

/** State in Cloud Storage. */
export class BucketStore extends GoogleApi implements Store {
  readonly location: string;
  readonly api: storage_v1.Storage;
  readonly #rootUrl: string;

  constructor(
    readonly place: BucketPlace,
    google: Google,
    runtime: Runtime,
  ) {
    super(google, runtime);
    this.location = `gs://${place.bucket}/${place.folder}`;
    this.#rootUrl = rootUrlOf('storage', google.env);
    this.api = new storage_v1.Storage({ rootUrl: this.#rootUrl });
  }

  async inspect(): Promise<void> {
    await this.exists();
  }

  async prepare(): Promise<void> {
    if (await this.exists()) return;
    const { project, region, bucket } = this.place;
    // Every later run needs this to trust the bucket. Better to learn now that it fails than in mid-roll.
    await new Projects(this.google, this.runtime).numberOf(project);
    const iamConfiguration = {
      uniformBucketLevelAccess: { enabled: true },
      publicAccessPrevention: 'enforced',
    };
    const requestBody = {
      name: bucket,
      location: region,
      labels: { 'made-by': 'kuberoll' },
      iamConfiguration,
    };
    const creation = this.call(`create bucket ${bucket}`, (options) =>
      this.api.buckets.insert({ project, requestBody }, options),
    );
    // Whoever was quicker must pass the same inspection.
    if (!(await unless(['already-exists'], creation))) await this.inspect();
  }

  /** The object's metadata, or `undefined` if there is no such object. */
  stat(name: string): Promise<storage_v1.Schema$Object | undefined> {
    const reading = this.call(`read ${this.location}/${name}`, (options) =>
      this.api.objects.get(this.#object(name), options),
    );
    return unless(['not-found'], reading);
  }

  async read(name: string): Promise<Stored | undefined> {
    const found = await this.stat(name);
    if (!found) return undefined;
    const generation = String(found.generation);
    const target = { ...this.#object(name), generation, alt: 'media' };
    const download = this.call(
      `read ${this.location}/${name}`,
      (options) => this.api.objects.get(target, { ...options, responseType: 'arraybuffer' }),
      timeoutFor(Number(found.size)),
    );
    const content = await unless(['not-found'], download);
    // That generation was replaced between the two requests.
    return content ? { data: Buffer.from(content as ArrayBuffer), generation } : this.read(name);
  }

  async write(name: string, data: Buffer | string, ifGenerationMatch?: string): Promise<string> {
    const { bucket, object } = this.#object(name);
    const bytes = Buffer.from(data);
    const upload = (options: CallOptions) => {
      const media = { mimeType: 'application/octet-stream', body: Readable.from([bytes]) };
      // Uploads take their address from the call, not from the client.
      return this.api.objects.insert(
        { bucket, name: object, ifGenerationMatch, media },
        { ...options, rootUrl: this.#rootUrl },
      );
    };
    try {
      const written = await this.call(`write ${this.location}/${name}`, upload, timeoutFor(bytes.length));
      return String(written.generation);
    } catch (error) {
      // When a reply is lost, the retry fails its condition against our own write.
      const current = hasCode(error, 'precondition-failed') ? await this.read(name) : undefined;
      if (current?.data.equals(bytes)) return current.generation;
      throw error;
    }
  }

  async delete(name: string, ifGenerationMatch?: string): Promise<void> {
    const deletion = this.call(`delete ${this.location}/${name}`, (options) =>
      this.api.objects.delete({ ...this.#object(name), ifGenerationMatch }, options),
    );
    await unless(['not-found'], deletion);
  }

  async list(start: string): Promise<string[]> {
    const { bucket, object: prefix } = this.#object(start);
    const names: string[] = [];
    const pages = this.google.pages(this.runtime, { what: `list ${this.location}` }, (pageToken, options) =>
      this.api.objects.list({ bucket, prefix, pageToken }, options),
    );
    try {
      for await (const { items = [] } of pages) {
        names.push(...items.map(({ name }) => String(name).slice(this.place.folder.length + 1)));
      }
    } catch (error) {
      if (!hasCode(error, 'not-found')) throw error;
    }
    return names.sort();
  }

  /** Bucket names are global, so anyone could have taken ours, and would then read what we store. */
  async exists(): Promise<boolean> {
    const { project, bucket } = this.place;
    const found = await this.findBucket();
    if (!found) return false;
    if (String(found.projectNumber) !== (await new Projects(this.google, this.runtime).numberOf(project))) {
      throw failure(
        'foreign-bucket',
        `Bucket ${bucket} does not belong to project ${project}.`,
        'Name another bucket with --state gs://BUCKET.',
      );
    }
    if (found.iamConfiguration?.publicAccessPrevention !== 'enforced' && (await this.#mayBePublic(found))) {
      throw failure(
        'public-bucket',
        `Bucket ${bucket} is not private.`,
        `Run \`gcloud storage buckets update gs://${bucket} --public-access-prevention\`, or name another with --state.`,
      );
    }
    return true;
  }

  findBucket(projection?: 'full'): Promise<storage_v1.Schema$Bucket | undefined> {
    const { bucket } = this.place;
    const reading = this.call(`read bucket ${bucket}`, (options) =>
      this.api.buckets.get({ bucket, projection }, options),
    );
    return unless(['not-found'], reading);
  }

  async policy() {
    const { bucket } = this.place;
    const { etag, bindings } = await this.call(`read who may use bucket ${bucket}`, (options) =>
      this.api.buckets.getIamPolicy({ bucket, optionsRequestedPolicyVersion: POLICY_VERSION }, options),
    );
    return { etag, bindings: (bindings ?? []) as Binding[] };
  }

  #object(name: string) {
    return { bucket: this.place.bucket, object: [this.place.folder, name].filter(Boolean).join('/') };
  }

  async #mayBePublic({ iamConfiguration }: storage_v1.Schema$Bucket): Promise<boolean> {
    const { bindings } = await this.policy();
    // Without uniform access, new objects also take the bucket's default access list.
    const full = iamConfiguration?.uniformBucketLevelAccess?.enabled
      ? undefined
      : await this.findBucket('full');
    const readers = [
      ...bindings.flatMap((binding) => binding.members),
      ...(full?.defaultObjectAcl ?? []).map((entry) => entry.entity),
    ];
    return readers.some((reader) => reader === 'allUsers' || reader === 'allAuthenticatedUsers');
  }
}
