import { resolve } from 'node:path';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Google } from '../gce/google.ts';
import { regionOf } from '../gce/paths.ts';
import { BucketStore } from './bucket.ts';
import { FolderStore } from './folder.ts';
import type { Store } from './store.ts';

interface Owner {
  project: string;
  zone: string;
  name: string;
  state?: string;
}

/** Clusters can share a bucket or a folder: each has a folder of its own inside. */
export function openStore({ project, zone, name, state }: Owner, google: Google, runtime: Runtime): Store {
  const place = state ?? `gs://${project.replace(/[.:]/g, '-')}-kuberoll`;
  if (!/^[a-z\d]+:\/\//i.test(place)) return new FolderStore(resolve(runtime.cwd, place, project, name));
  const [, bucket, within = ''] = /^gs:\/\/([a-z\d][-\w.]{1,220}[a-z\d])(\/.*)?$/.exec(place) ?? [];
  if (!bucket) {
    throw failure(
      'bad-state',
      `Cannot keep state in ${place}.`,
      'Give --state a folder, gs://BUCKET or gs://BUCKET/FOLDER.',
    );
  }
  const folder = [...within.split('/'), name].filter(Boolean).join('/');
  return new BucketStore({ project, region: regionOf(zone), bucket, folder }, google, runtime);
}
