import { editKubeEnv, readKubeEnv } from '../boot/kube-env/text.ts';
import { RECORD_KEY, withLiveMirrors } from '../boot/kubeadm/record.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { etcdVersionFor } from '../release/artifacts/resolve.ts';
import { minorOf } from '../release/version.ts';
import type { Session } from '../session/session.ts';
import type { Drafting } from '../machine/draft.ts';
import { liveMetadata, withMetadata } from '../machine/properties.ts';
import { etcdPodOf } from './etcd-access.ts';
import { decideEtcd, type EtcdDecision } from '../etcd/version.ts';
import { bootRecordOf, type Located } from '../cluster/masters.ts';
import { findSystemPod } from './observe.ts';
import type { Replacement } from '../state/masters.ts';

// How each way to boot is told which etcd to run.

type Running = NonNullable<Replacement['etcd']>;

export interface EtcdChoice extends EtcdDecision {
  /** A master's properties, changed to say so. */
  applyTo: (properties: InstanceProperties) => InstanceProperties;
}

export interface EtcdQuestion {
  live: InstanceProperties;
  running: () => Promise<Running>;
  /** The version of Kubernetes that runs now. */
  from?: string;
  isAllowed: boolean;
}

const kubeEnvOf = (vm: InstanceProperties) => liveMetadata(vm).get('kube-env') ?? '';

/** On a master that kube-up made. `reported` is the member's own word, where it answers. */
export async function runningEtcd(
  session: Session,
  master: Located,
  hasApi: boolean,
  reported?: string,
): Promise<Running> {
  const env = readKubeEnv(kubeEnvOf(master.vm));
  const pod = hasApi ? await findSystemPod(session, etcdPodOf(master)) : undefined;
  const [container] = (pod?.spec.containers ?? []) as {
    image?: string;
    env?: { name: string; value?: string }[];
  }[];
  const image = env.get('ETCD_IMAGE') || container?.image?.split(':').at(-1);
  // The images of some years hold several versions, and are told which to run.
  const told =
    env.get('ETCD_VERSION') || container?.env?.find(({ name }) => name === 'TARGET_VERSION')?.value;
  return { version: reported ?? told ?? image?.replace(/-.*/, ''), image };
}

export async function chooseEtcd(drafting: Drafting, question: EtcdQuestion): Promise<EtcdChoice> {
  return bootRecordOf(question.live) ? forKubeadm(drafting, question) : forKubeEnv(drafting, question);
}

function forKubeadm({ session: { spec }, version }: Drafting, question: EtcdQuestion): EtcdChoice {
  const { live, from = '', isAllowed } = question;
  const running = { version: bootRecordOf(live)?.controlPlane?.etcdVersion };
  const kubernetes = version ?? from;
  const wanted = etcdVersionFor(withLiveMirrors(spec, bootRecordOf(live) ?? {}), kubernetes);
  const chosenBy = spec.images.etcd ? '`images.etcd`' : spec.pins.etcd && '`pins.etcd`';
  const decision = decideEtcd({ running: running.version, wanted, chosenBy, kubernetes, isAllowed });
  const applyTo = (properties: InstanceProperties) => {
    const record = bootRecordOf(properties);
    if (record?.controlPlane?.etcdVersion === decision.to) return properties;
    const next = { ...record, controlPlane: { ...record?.controlPlane, etcdVersion: decision.to } };
    return withMetadata(properties, liveMetadata(properties).set(RECORD_KEY, JSON.stringify(next)));
  };
  return { ...decision, applyTo };
}

async function forKubeEnv(
  { session, boots, version }: Drafting,
  question: EtcdQuestion,
): Promise<EtcdChoice> {
  const { live, from, isAllowed } = question;
  const env = readKubeEnv(kubeEnvOf(live));
  const { ETCD_VERSION, ETCD_IMAGE } = session.spec.masters.kubeEnv;
  const chosen = ETCD_VERSION ?? ETCD_IMAGE;
  const stays = { findings: [], applyTo: withKubeEnv({}) };
  const kubernetes = version ?? from;
  const isPinned = Boolean(env.get('ETCD_VERSION') || env.get('ETCD_IMAGE'));
  if (!chosen && (!kubernetes || kubernetes === from) && !(isAllowed && isPinned)) return stays;

  const wanted = chosen ?? (await boots.bundledEtcd(kubernetes ?? '', env));
  // Releases before 1.6 all run etcd 2.2, and no patch release brings another minor.
  const isSettled = kubernetes && (minorOf(kubernetes) < 6 || minorOf(kubernetes) === minorOf(from ?? ''));
  if (!wanted && isSettled && !(isAllowed && isPinned)) return stays;

  const running = await question.running();
  const chosenBy = chosen && (ETCD_VERSION ? 'ETCD_VERSION' : 'ETCD_IMAGE');
  const decision = decideEtcd({ running: running.version, wanted, chosenBy, kubernetes, isAllowed });
  if (chosen) return { ...decision, applyTo: stays.applyTo };
  const isKept = running.version !== undefined && decision.to === running.version && decision.to !== wanted;
  if (isKept) return { ...decision, applyTo: withKubeEnv(pinsOf(running, env)) };
  if (isPinned && !isAllowed) return stays;
  return { ...decision, applyTo: withKubeEnv(isPinned ? { ETCD_VERSION: '', ETCD_IMAGE: '' } : {}) };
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

const withKubeEnv = (changes: Record<string, string>) => (properties: InstanceProperties) =>
  withMetadata(
    properties,
    liveMetadata(properties).set('kube-env', editKubeEnv(kubeEnvOf(properties), changes)),
  );
