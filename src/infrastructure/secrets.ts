import { say } from '../core/report.ts';
import { Accounts, onceAccountsAreKnown } from '../gce/accounts.ts';
import { ensureAuthorities } from '../pki/authorities.ts';
import { vmBucket } from '../session/bucket.ts';
import { policyFor } from './access.ts';
import type { CreatePlan } from './plan.ts';
import { refreshMirror } from '../boot/kubeadm/mirror.ts';
import type { Session } from '../session/session.ts';
import { Sharing } from '../state/sharing.ts';
import { together } from '../core/together.ts';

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
