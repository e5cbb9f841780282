import type { Config } from '../../config/schema.ts';
import { when } from '../../core/collections.ts';
import { type Finding, warning } from '../../core/findings.ts';
import { checkUsable, decideEtcd } from '../../etcd/version.ts';
import { etcdVersionFor } from '../../release/artifacts/images.ts';
import { canRestore, FIRST_TO_RESTORE, STOPOVERS } from '../../release/etcd.ts';
import { minorOf } from '../../release/version.ts';
import type { EtcdChoice, EtcdQuestion } from '../types.ts';
import { type BootRecord, RECORD_KEY, withLiveMirrors } from './record.ts';

const settingOf = ({ images, pins }: Config) => (images.etcd ? '`images.etcd`' : pins.etcd && '`pins.etcd`');

export function chooseEtcd(record: BootRecord, question: EtcdQuestion): EtcdChoice {
  const { reader, from = '', version: kubernetes = from, isAllowed } = question;
  const running = record.controlPlane?.etcdVersion;
  const chosenBy = settingOf(reader.spec);
  // That kuberoll has corrected a pin is no reason to replace a master.
  if (kubernetes === from && !chosenBy && !isAllowed && running && !canRestore(running))
    return { from: running, to: running, findings: checkRestores(running) };

  const wanted = etcdVersionFor(withLiveMirrors(reader.spec, record), kubernetes);
  const stopover = kubernetes === from ? undefined : STOPOVERS[minorOf(kubernetes)];
  const decision = decideEtcd({
    running,
    wanted,
    chosenBy,
    kubernetes,
    isKubeadm: true,
    stopover,
    isAllowed,
  });
  const next = { ...record, controlPlane: { ...record.controlPlane, etcdVersion: decision.to } };
  return {
    ...decision,
    findings: [...decision.findings, ...checkRestores(decision.to)],
    ...(decision.to !== running && { metadata: { [RECORD_KEY]: JSON.stringify(next) } }),
  };
}

/** Of the etcd that a new cluster would start with. */
export function checkFirstEtcd(config: Config, kubernetes: string): Finding[] {
  const etcd = etcdVersionFor(config, kubernetes);
  const wish = { kubernetes, isKubeadm: true, chosenBy: settingOf(config) };
  return [...checkUsable(wish, etcd), ...checkRestores(etcd)];
}

function checkRestores(etcd = ''): Finding[] {
  const message = `The image of etcd ${etcd} cannot restore a snapshot, so only backups of the data disks can be restored.`;
  const remedy = `Upgrade the masters with \`pins.etcd: ${FIRST_TO_RESTORE}\` or later.`;
  return when(!canRestore(etcd), warning('etcd-version', message, remedy));
}
