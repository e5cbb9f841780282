import { when } from '../../core/collections.ts';
import { parseTaint } from '../../kube/registration.ts';
import { failure } from '../../core/errors.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { readAuthority } from '../../pki/authorities.ts';
import { architectureOf } from '../../release/artifacts/resolve.ts';
import type { Role } from '../../release/artifacts/types.ts';
import { artifactFindings } from '../../release/check/artifacts.ts';
import { canRestore } from '../../release/etcd.ts';
import type { Boot, BootChange, BootWish, ControlPlaneBoot, RestoreRequest } from '../types.ts';
import { awaitClusterParts } from './cluster-parts.ts';
import { readConsole } from './console.ts';
import { chooseEtcd } from './etcd.ts';
import { BACKUP_KEY, isRenderedKey, kubeadmMetadata, SCRIPT_KEY } from './metadata.ts';
import { artifactsFor, pinDownloads, probeMirror, updateMirror } from './mirror.ts';
import { obsoleteSettings } from './obsolete.ts';
import { artifactsOf, type BootRecord } from './record.ts';
import { olderBodyOf, withBody } from './script.ts';
import { ensureJoinToken, JOIN_TOKEN_KEY, newJoinToken, revokeJoinToken } from './token.ts';

/** What holds for any such VM, and so is known before its metadata is rendered. */
export function kubeadmTraits(role: Role): Omit<Boot, 'change'> {
  return {
    readConsole,
    objectionToImage: ({ name }) =>
      /^(cos|gci|container-vm|coreos)-/.test(name)
        ? `The boot scripts cannot install a kubelet on ${name}.`
        : undefined,
    objectionToMachine: ({ name, guestCpus, memoryMb }) =>
      role === 'master' && (guestCpus < 2 || memoryMb < 1700)
        ? `kubeadm needs 2 CPUs and 1,700 MB on a master, which ${name} does not have.`
        : undefined,
  };
}

/** A VM that boots from kuberoll's own scripts. */
export function kubeadmBoot(record: BootRecord, live: LiveMetadata): Boot {
  const token = live.get(JOIN_TOKEN_KEY);
  return {
    ...kubeadmTraits(record.role),
    version: record.version,
    record,
    secret: token
      ? { key: JOIN_TOKEN_KEY, generate: newJoinToken, revoke: ({ kube }) => revokeJoinToken(kube, token) }
      : undefined,
    rights: ['get secrets in kube-system', 'create secrets in kube-system'],
    registration: {
      labels: { ...(record.pool && { 'kuberoll.dev/pool': record.pool }), ...record.nodeLabels },
      taints: (record.nodeTaints ?? []).map(parseTaint),
    },
    controlPlane: controlPlaneOf(record),
    change: (wish) => upgradeKubeadm(record, live, wish),
    hasOlderScripts: () => olderBodyOf(record.role, live.get(SCRIPT_KEY)) !== undefined,
    async downloads(reader, isRendered) {
      // Its checksums are written into its script, so their files are of no more use to it.
      const fetched = isRendered
        ? []
        : artifactsOf(reader.spec, record).filter(({ kind }) => kind !== 'checksum');
      const probed = await probeMirror(reader, fetched, record);
      const missing = probed
        .filter(({ status }) => status === 'missing')
        .map(({ destination }) => destination);
      return { findings: artifactFindings(probed), missing };
    },
    // kubeadm will not join over a Node that still looks Ready.
    mustDeleteNode: () => true,
    updateMirror: (session) => updateMirror(session, record),
    allowJoining: async ({ kube }, template) => (token ? ensureJoinToken(kube, token, template) : undefined),
  };
}

function controlPlaneOf(record: BootRecord): ControlPlaneBoot {
  return {
    registersNode: true,
    renewsCertificates: true,
    etcdPod: 'etcd',
    exposesEtcd: true,
    forwardsPorts: true,
    authority: async (reader) => (await reader.bucket(record).read('pki/ca.crt'))?.data.toString(),
    async etcdAuthority(reader) {
      const bucket = reader.bucket(record);
      const authority = await readAuthority(bucket, 'etcd/ca');
      if (authority) return authority;
      const remedy =
        'No master can boot without it. Copy pki/ back from /etc/kubernetes/pki of a running master.';
      throw failure('no-authority', `etcd's certificate authority is not in ${bucket.location}/pki.`, remedy);
    },
    chooseEtcd: async (question) => chooseEtcd(record, question),
    restore: canRestore(record.controlPlane?.etcdVersion ?? '')
      ? { key: 'kuberoll-restore', value: (request) => restoreRequest(record, request) }
      : undefined,
    awaitClusterParts,
  };
}

function restoreRequest({ prefix }: BootRecord, { id, file, sha256, members }: RestoreRequest): string {
  const cluster = members.map(({ name, address }) => `${name}=https://${address}:2380`).join(',');
  return ['1', id, encodeURIComponent(`${prefix}/${file}`), sha256, cluster].join(' ');
}

/** Renders the scripts again. The join token stays for now: a template gets its own when it is named. */
async function upgradeKubeadm(record: BootRecord, live: LiveMetadata, wish: BootWish): Promise<BootChange> {
  const { reader, given, version = record.version } = wish;
  const { role, pool } = record;
  const architecture = architectureOf(wish.machineType);
  wish.releases.refuseKubeUpFlags(role);
  const artifacts = artifactsFor(reader.spec, version, [{ role, architecture }], record);
  const { checksums, findings } = await pinDownloads(reader, artifacts, record);
  const input = {
    role,
    pool,
    version,
    architecture,
    facts: record,
    checksums,
    joinToken: live.get(JOIN_TOKEN_KEY),
  };
  const rendered = kubeadmMetadata(reader.spec, input);
  const withGiven = (ours: Record<string, string>) => [
    ...Object.entries(ours).flatMap(([key, text]) =>
      when(!given.some((value) => value.key === key), { key, text }),
    ),
    ...given,
  ];
  const older = Object.entries({ [SCRIPT_KEY]: role, [BACKUP_KEY]: 'backup' } as const).flatMap(
    ([key, script]) => {
      const [text, body] = [rendered[key], olderBodyOf(script, live.get(key))];
      return text && body ? [[key, withBody(text, body)] as const] : [];
    },
  );
  return {
    values: withGiven(rendered),
    keepingScripts: older.length > 0 ? withGiven({ ...rendered, ...Object.fromEntries(older) }) : undefined,
    dropped: [...live.keys()].filter((key) => isRenderedKey(key) && !(key in rendered)),
    findings: [...findings, ...obsoleteSettings(reader.spec, version, role, pool)],
  };
}
