import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import { hostOf, noMaster } from '../cluster/masters.ts';
import { wouldUndo } from '../cluster/unfinished.ts';
import { probeComponents } from '../components/plan.ts';
import { installedComponents } from '../components/render.ts';
import { timestamp } from '../core/clock.ts';
import { unique } from '../core/collections.ts';
import { error } from '../core/findings.ts';
import { membersOn } from '../etcd/match.ts';
import { liveMetadata, withMetadata } from '../gce/metadata.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import type { VmBody } from '../gce/types.ts';
import { bodyFrom, propertiesOf, readBody, STAMP_LABEL, TEMPLATE_LABEL } from '../machine/body.ts';
import { summariseTemplate } from '../machine/difference.ts';
import { type Draft, type Drafting, draftTemplate, wantedMachine } from '../machine/draft.ts';
import { digestOf, isSameButForAddons } from '../machine/properties.ts';
import { masterStem } from '../machine/template.ts';
import type { Subject } from '../machine/user-metadata.ts';
import { componentsIn } from '../release/components.ts';
import type { Reader } from '../session/session.ts';
import type { Intent } from '../state/journal.ts';
import type { Replacement, UpgradeRecord } from '../state/masters.ts';
import { assess, type MasterPlan, type Outline } from './assess.ts';
import { type ControlPlane, findEtcdPod, type ObservedMaster } from './observe.ts';

export interface MasterOptions {
  /** Let etcd change its minor version, which cannot be undone. */
  allowEtcdUpgrade?: boolean;
  /** Replace the masters even if nothing else differs: each boot issues new certificates. */
  renewCertificates?: boolean;
  force?: boolean;
}

interface Wish extends MasterOptions {
  /** Whether the nodes are to follow in the same run. */
  withNodes: boolean;
  /** The version that the command line names, if it names one. */
  version?: string;
  /** The stopped upgrade, unless this run clearly asks for something else. */
  carriesOn?: Intent;
}

const MASTER: Subject = { role: 'master' };

/** `undefined` if there is nothing to do. */
export async function planMasterUpgrade(
  given: Drafting,
  plane: ControlPlane,
  wish: Wish,
): Promise<MasterPlan | undefined> {
  const { cluster, releases } = given;
  const { open } = plane;
  const masters = await pMap(plane.masters, (master) => asItIs(cluster, plane, master));
  const [first = noMaster(cluster)] = masters;
  const upgrade: UpgradeRecord = {
    state: 'rolling',
    startedAt: timestamp(cluster.clock),
    ...open,
    withNodes: wish.withNodes,
    allowEtcdUpgrade: Boolean(wish.allowEtcdUpgrade || open?.allowEtcdUpgrade),
    masters,
  };
  const outline: Outline = { kind: 'upgrade', plane, upgrade, templates: [], etcd: {}, findings: [] };
  const intent = wish.carriesOn?.masters ? wish.carriesOn : undefined;
  const last = plane.record.content.upgrade;
  // The masters may be done, though the upgrade that they are part of is not.
  const done = intent && last?.state === 'done' && last.startedAt === intent.masters ? last : undefined;
  const { former, formerVersion } = done?.masters[0] ?? first;
  // The cluster file of a stopped upgrade may still name the version that it is leaving.
  const isLagging = (open ?? intent) && !wish.version && given.version === formerVersion;
  const asked = isLagging ? undefined : given.version;
  const asksNothing = async () =>
    given.isBare ||
    isSame(
      former,
      await draftTemplate(
        { ...given, version: undefined, force: false },
        MASTER,
        propertiesOf(former),
        formerVersion,
      ),
    );
  if (open && !asked && !wish.allowEtcdUpgrade && !wish.renewCertificates && (await asksNothing()))
    return assess(cluster, outline);

  const drafting = {
    ...given,
    force: given.force || wish.renewCertificates,
    version: asked ?? (open ? first.version : intent?.version),
  };
  // An upgrade that was aborted may have left the masters on different etcds, so each is drafted by itself.
  const force = Boolean(wish.renewCertificates || wish.force);
  for (const master of masters) await chooseTarget(drafting, outline, master, force);
  const staysAsItIs = ({ former: was, target }: Replacement) =>
    isSameButForAddons(propertiesOf(was), propertiesOf(target));
  if (!open && !force && masters.every(staysAsItIs)) return undefined;
  const isSameVersion = !asked || asked === first.version;
  if (
    done &&
    isSameVersion &&
    !given.isBare &&
    !wish.renewCertificates &&
    !wish.force &&
    (await asksNothing())
  )
    throw wouldUndo('the masters');
  if (wish.renewCertificates && !bootOf(first.former).controlPlane?.renewsCertificates) {
    const message = `${first.former.name} takes its certificates from kube-env and its data disk, so replacing it renews none.`;
    outline.findings.push(
      error(
        'certificates',
        message,
        'Leave out --renew-certificates: it is for clusters that `kuberoll up` made.',
      ),
    );
  }
  outline.findings.push(...(await checkComponentImages(cluster, plane, first)));
  return assess(cluster, { ...outline, upload: releases.upload });
}

/** The components follow the masters, and so do those that `apply` installs first. */
async function checkComponentImages(reader: Reader, { kubernetes }: ControlPlane, { target }: Replacement) {
  const { record } = bootOf(target);
  if (!record || !kubernetes) return [];
  const names = unique([...(await installedComponents(reader.kube)).keys(), ...componentsIn(reader.spec)]);
  return probeComponents(reader, names, record.version, record);
}

/** A master that is to stay as it is, until it is given a target. */
async function asItIs(
  reader: Reader,
  { open }: ControlPlane,
  { path, instance, api }: ObservedMaster,
): Promise<Replacement> {
  const saved = open?.masters.find((master) => master.path === path);
  if (saved || !instance) return structuredClone(saved) ?? noMaster(reader);
  const former = await readBody(reader, instance);
  // The URLs of a cluster fresh from kube-up hold no version.
  const version = bootOf(former).version ?? api.version;
  return {
    path,
    groups: [],
    members: [],
    former,
    formerVersion: version,
    target: former,
    version,
    failed: false,
  };
}

const isSame = (body: VmBody, { properties }: Draft) => digestOf(propertiesOf(body)) === digestOf(properties);

/** A target that an earlier run saved is kept, stamp and all, if it is still what is asked for. */
async function chooseTarget(
  drafting: Drafting,
  outline: Outline,
  master: Replacement,
  force: boolean,
): Promise<void> {
  const {
    cluster: { spec },
    namer,
  } = drafting;
  const { former } = master;
  const draft = await draftMaster(drafting, outline, master);
  const hadTarget = master.target.labels?.[STAMP_LABEL] !== former.labels?.[STAMP_LABEL];
  const isUnchanged = isSame(master.target, draft);
  if (isUnchanged && !hadTarget && !force) return;

  const { properties, version } = draft;
  const target = {
    ...draft,
    ...(await namer.name({
      stem: masterStem(spec.name),
      version,
      description: ownershipDescription(spec),
      properties,
    })),
  };
  if (!outline.templates.some((known) => known.target.path === target.path)) {
    const from = { name: former.labels?.[TEMPLATE_LABEL] ?? former.name, properties: propertiesOf(former) };
    outline.templates.push({ target, summary: summariseTemplate('master', from, target) });
    outline.findings.push(...draft.findings);
  }
  if (isUnchanged && hadTarget) return;
  const labels = { [TEMPLATE_LABEL]: target.body.name, [STAMP_LABEL]: randomBytes(6).toString('hex') };
  Object.assign(master, { version, target: bodyFrom(properties, former, labels) });
}

/** Decides which etcd it is to run, and then drafts its template. */
async function draftMaster(drafting: Drafting, outline: Outline, master: Replacement): Promise<Draft> {
  const { cluster: reader, releases } = drafting;
  const { plane, upgrade } = outline;
  const { former, formerVersion } = master;
  const place = { path: master.path, vm: former };
  const observe = async () => {
    const [main] = (await plane.etcds()).seen;
    const [member] = main ? membersOn(main.view, hostOf(place)) : [];
    return {
      reported: member?.version,
      pod: plane.kubernetes && (await findEtcdPod(reader, place, 'etcdPod')),
    };
  };
  const question = {
    reader,
    releases,
    machine: wantedMachine(drafting, MASTER),
    version: drafting.version,
    from: formerVersion,
  };
  const etcd = await bootOf(former).controlPlane?.chooseEtcd({
    ...question,
    isAllowed: upgrade.allowEtcdUpgrade,
    running: master.etcd,
    observe,
  });
  master.etcd ??= etcd?.running;
  upgrade.irreversible ??= etcd?.irreversible;
  if (etcd?.irreversible || master === upgrade.masters[0]) outline.etcd = { from: etcd?.from, to: etcd?.to };
  outline.findings.push(...(etcd?.findings ?? []));

  const live = withMetadata(
    propertiesOf(former),
    new Map([...liveMetadata(former), ...Object.entries(etcd?.metadata ?? {})]),
  );
  // A master that already runs the version keeps its binaries and scripts, wherever they came from.
  const version = drafting.version === formerVersion && !releases.localBuild ? undefined : drafting.version;
  const draft = await draftTemplate({ ...drafting, version }, MASTER, live, formerVersion);
  return { ...draft, version: releases.localBuild ? version : (version ?? formerVersion) };
}
