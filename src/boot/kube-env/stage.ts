import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import type { LocalBuild } from './local-build.ts';
import { MINUTE } from '../../core/duration.ts';
import { failure, unless } from '../../core/errors.ts';
import { say } from '../../core/report.ts';
import { storage_v1 } from '../../gce/apis.ts';
import { rootUrlOf } from '../../gce/google.ts';
import { regionOf } from '../../gce/paths.ts';
import type { Session } from '../../session/session.ts';

/** Uploads a local build, readable by all as the original's was: older boot scripts download with no credentials. */
export async function stageBuild(session: Session, { bucket, uploads }: LocalBuild): Promise<void> {
  const { google, projects, spec } = session;
  const { project } = spec;
  const rootUrl = rootUrlOf('storage', session.env);
  const { buckets, objects } = new storage_v1.Storage({ rootUrl });
  const requestBody = { name: bucket, location: regionOf(spec.zone) };
  const { projectNumber } =
    (await unless(
      ['not-found'],
      google.call(session, { what: `read bucket ${bucket}` }, (options) => buckets.get({ bucket }, options)),
    )) ??
    (await google.call(session, { what: `create bucket ${bucket}` }, (options) =>
      buckets.insert({ project, requestBody }, options),
    ));
  if (String(projectNumber) !== (await projects.numberOf(project))) {
    throw failure(
      'foreign-bucket',
      `Bucket ${bucket} does not belong to project ${project}.`,
      'Publish the build on a site of your own, and name that as `downloads` in cluster.yaml.',
    );
  }
  for (const { file, object: name } of uploads.values()) {
    say(session, basename(file), `uploading to gs://${bucket}, where anyone can read it`);
    await google.call(session, { what: `upload ${file}`, timeoutMs: 60 * MINUTE }, (options) => {
      const media = { mimeType: 'application/gzip', body: createReadStream(file) };
      return objects.insert({ bucket, name, predefinedAcl: 'publicRead', media }, { ...options, rootUrl });
    });
  }
}
