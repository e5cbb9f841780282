import { updateMirror } from '../boot/new-cluster.ts';
import { say } from '../core/report.ts';
import { together } from '../core/together.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { ensureAuthorities } from '../pki/authorities.ts';
import type { Session } from '../session/session.ts';
import { policyFor } from './access.ts';
import type { CreatePlan } from './plan.ts';

/** The bucket is closed to everyone else before the first key is put in it. */
export async function provideSecrets(session: Session, { access, missing }: CreatePlan): Promise<void> {
  const { accounts, clock } = session;
  const bucket = session.bucket();

  await together(
    access.accounts.map(async (account) => {
      await accounts.create(account);
      say(session, account.email, 'service account created');
    }),
  );
  if (access.changesPolicy) {
    await bucket.prepare();

    await onceAccountsAreKnown(session, () =>
      session.sharing().edit((bindings) => policyFor(access, bucket.place, bindings)),
    );
  }
  if (missing.objects.length === 0) return;
  await together([ensureAuthorities(bucket, clock.now()), updateMirror(session)]);
  say(session, bucket.location, 'secrets stored');
}
