import { bootOf } from '../../boot/boot.ts';
import { observe } from '../../cluster/cluster.ts';
import { when } from '../../core/collections.ts';
import { failure, refuseOnErrors } from '../../core/errors.ts';
import { error } from '../../core/findings.ts';
import type { Runtime } from '../../core/runtime.ts';
import { metadataValue } from '../../gce/metadata.ts';
import { isVersion } from '../../release/version-form.ts';
import { minorOf } from '../../release/version.ts';
import { openCluster } from '../../run/open.ts';
import { answerTo } from '../question.ts';

/** The variables that the original reads for a master, and the keys of kube-env that they set. */
export const MASTER_VARIABLES = {
  STORAGE_BACKEND: 'STORAGE_BACKEND',
  STORAGE_MEDIA_TYPE: 'STORAGE_MEDIA_TYPE',
  TEST_ETCD_IMAGE: 'ETCD_IMAGE',
  TEST_ETCD_VERSION: 'ETCD_VERSION',
  ETCD_IMAGE: 'ETCD_IMAGE',
  ETCD_VERSION: 'ETCD_VERSION',
};

export interface Consent {
  masterEnv: Record<string, string>;
  allowEtcdUpgrade: boolean;
}

/** The two questions that the original has asked since 1.6. Nothing for a cluster that it did not make. */
export async function passGates(runtime: Runtime, version = ''): Promise<Consent | undefined> {
  const { env } = runtime;
  // The run itself reports what there is to say of the cluster's settings.
  const [master] = await observe(
    await openCluster('upgrade', {}, { ...runtime, emit: () => undefined }),
  ).masters();
  if (!master || bootOf(master.vm).record) return undefined;
  const given = Object.entries(MASTER_VARIABLES).flatMap(([name, key]) =>
    env[name] ? [[key, env[name]] as const] : [],
  );
  const masterEnv = Object.fromEntries(given);
  const isPinned = Boolean(masterEnv.ETCD_IMAGE && masterEnv.ETCD_VERSION);
  // kube-master-certs came with 1.6 too.
  const isGated = isVersion(version)
    ? minorOf(version) >= 6
    : metadataValue(master.vm, 'kube-master-certs') !== undefined;
  if (!isGated) return { masterEnv, allowEtcdUpgrade: isPinned };

  const gates = [
    ...when(!masterEnv.STORAGE_MEDIA_TYPE && masterEnv.STORAGE_BACKEND !== 'etcd2', {
      question: 'Objects may be stored as protobuf, which rules out a return to etcd 2. Go on?',
      message: 'STORAGE_MEDIA_TYPE must be specified when run non-interactively.',
      remedy: 'Set it to application/vnd.kubernetes.protobuf, or to application/json.',
    }),
    ...when(!isPinned && (hasTerminal() || env.TEST_ALLOW_IMPLICIT_ETCD_UPGRADE !== 'true'), {
      question: "etcd may move to the new release's version, which cannot be undone. Go on?",
      message: 'ETCD_IMAGE and ETCD_VERSION must be specified when run non-interactively.',
      remedy:
        'Set both to the etcd that the master is to run. Or use `kuberoll upgrade`, which keeps etcd as it is.',
    }),
  ];
  if (!hasTerminal())
    refuseOnErrors(gates.map(({ message, remedy }) => error('needs-confirmation', message, remedy)));
  for (const { question } of gates) {
    // As in the original, only a lowercase `y` goes on.
    if ((await answerTo(question, process.stdout, runtime.signal)) !== 'y')
      throw failure('declined', 'Nothing was changed.');
  }
  return { masterEnv, allowEtcdUpgrade: true };
}

const hasTerminal = () => process.stdin.isTTY && process.stdout.isTTY;
