import { type AuthClient, GoogleAuth, OAuth2Client, PassThroughClient } from 'google-auth-library';
import { untilAborted, withDeadline } from '../core/deadline.ts';
import { MINUTE } from '../core/duration.ts';
import { failure, messageOf } from '../core/errors.ts';
import type { Environment } from '../core/runtime.ts';
import { readText } from '../core/text.ts';
import { LOG_IN } from './errors.ts';

/** Application Default Credentials, unless gcloud's own variables say otherwise. */
export async function loadCredentials(env: Environment): Promise<AuthClient> {
  if (/^(true|1)$/i.test(env.CLOUDSDK_AUTH_DISABLE_CREDENTIALS ?? '')) return new PassThroughClient();
  try {
    const tokenFile = env.CLOUDSDK_AUTH_ACCESS_TOKEN_FILE;
    const token = env.CLOUDSDK_AUTH_ACCESS_TOKEN || (tokenFile && readText(tokenFile).trim());
    if (token) return new OAuth2Client({ credentials: { access_token: token } });
    const client = await new GoogleAuth({
      scopes: 'https://www.googleapis.com/auth/cloud-platform',
      keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS || undefined,
      // Any project will do. With none, the library would run gcloud to find one.
      projectId: 'unused',
    }).getClient();
    await withDeadline(new AbortController().signal, MINUTE, (signal) =>
      untilAborted(signal, client.getAccessToken()),
    );
    return client;
  } catch (error) {
    // A JSON parser's message quotes the file, which is a secret.
    const cause = /JSON/.test(messageOf(error))
      ? 'the key file is not valid JSON'
      : messageOf(error).split(/\.(?: |$)/)[0];
    throw failure('no-credentials', `Found no Google credentials that work: ${cause}.`, LOG_IN);
  }
}
