import { say } from '../../core/report.ts';
import { Accounts, onceAccountsAreKnown } from '../../gce/accounts.ts';
import { ensureAuthorities } from '../../pki/authorities.ts';
import { vmBucket } from '../../plan/bucket.ts';
import { policyFor } from '../../plan/create/access.ts';
import type { CreatePlan } from '../../plan/create/plan.ts';
import { refreshMirror } from '../../plan/mirror.ts';
import type { Session } from '../../plan/session.ts';
import { Sharing } from '../../state/sharing.ts';
import { together } from '../together.ts';

/** The bucket is closed to everyone else before the first key is put in it. */
export async function provideSecrets(session: Session, { access, missing }: CreatePlan): Promise<void> {
  const { spec, google, clock } = session;
  const bucket = vmBucket(session);
  const accounts = new Accounts(spec.project, google, session);
  await together(
    access.accounts.map(async (account) => {
      await accounts.create(account);
      say(session, account.email, 'service account created');
    }),
  );
  if (access.changesPolicy) {
    await bucket.prepare();
    const sharing = new Sharing(bucket, google, session);
    await onceAccountsAreKnown(session, () =>
      sharing.edit((bindings) => policyFor(access, bucket.place, bindings)),
    );
  }
  if (missing.objects.length === 0) return;
  await together([ensureAuthorities(bucket, clock.now()), refreshMirror(session)]);
  say(session, bucket.location, 'secrets stored');
}
