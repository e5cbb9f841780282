import { decideEtcd } from '../../etcd/version.ts';
import type { Pod } from '../../kube/types.ts';
import { minorOf } from '../../release/version.ts';
import type { EtcdChoice, EtcdQuestion } from '../types.ts';
import { editKubeEnv, readKubeEnv } from './text.ts';

type Running = NonNullable<EtcdQuestion['running']>;

/** Holds etcd at its version by pinning it in kube-env, and lets it move by clearing the pins. */
export async function chooseEtcd(kubeEnv: string, question: EtcdQuestion): Promise<EtcdChoice> {
  const { releases, machine, from, version: kubernetes = from, isAllowed } = question;
  const env = readKubeEnv(kubeEnv);
  const { ETCD_VERSION, ETCD_IMAGE } = machine.kubeEnv;
  const chosen = ETCD_VERSION ?? ETCD_IMAGE;
  const isPinned = Boolean(env.get('ETCD_VERSION') || env.get('ETCD_IMAGE'));
  if (!chosen && kubernetes === from && !(isAllowed && isPinned)) return { findings: [] };

  const wanted =
    chosen ?? (releases.localBuild ? undefined : await releases.kubeEnv(kubernetes ?? '').etcd(env));
  // Releases before 1.6 all run etcd 2.2, and no patch release brings another minor.
  const isSettled = kubernetes && (minorOf(kubernetes) < 6 || minorOf(kubernetes) === minorOf(from ?? ''));
  if (!wanted && isSettled && !(isAllowed && isPinned)) return { findings: [] };

  const running = question.running ?? runningEtcd(env, await question.observe());
  const chosenBy = chosen && (ETCD_VERSION ? 'ETCD_VERSION' : 'ETCD_IMAGE');
  const decision = decideEtcd({ running: running.version, wanted, chosenBy, kubernetes, isAllowed });
  const setting = (changes: Record<string, string>) => ({
    ...decision,
    running,
    metadata: { 'kube-env': editKubeEnv(kubeEnv, changes) },
  });
  if (chosen) return setting({});
  const isKept = running.version !== undefined && decision.to === running.version && decision.to !== wanted;
  if (isKept) return setting(pinsOf(running, env));
  if (isPinned && !isAllowed) return { running, findings: [] };
  return setting(isPinned ? { ETCD_VERSION: '', ETCD_IMAGE: '' } : {});
}

function runningEtcd(env: Map<string, string>, { reported, pod }: { reported?: string; pod?: Pod }): Running {
  const [container] = pod?.spec.containers ?? [];
  const image = env.get('ETCD_IMAGE') || container?.image?.split(':').at(-1);
  // The images of some years hold several versions, and are told which to run.
  const told =
    env.get('ETCD_VERSION') || container?.env?.find(({ name }) => name === 'TARGET_VERSION')?.value;
  return { version: reported ?? told ?? image?.replace(/-.*/, ''), image };
}

function pinsOf(
  { version = '', image = version }: Running,
  env: Map<string, string>,
): Record<string, string> {
  if (!version.startsWith('2.')) return { ETCD_VERSION: version, ETCD_IMAGE: image };
  // The release's own image still holds etcd 2, which can store nothing but JSON.
  return {
    ETCD_VERSION: version,
    STORAGE_BACKEND: env.get('STORAGE_BACKEND') || 'etcd2',
    STORAGE_MEDIA_TYPE: 'application/json',
  };
}
