import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { withKubeUp } from './kube-up.ts';
import { surveyMasters } from '../masters/survey.ts';
import type { MasterPlan, MastersSummary } from '../masters/types.ts';
import { planMasterUpgrade } from '../masters/plan.ts';
import { draftAims } from '../nodes/targets.ts';
import type { Aim, NodePlan } from '../nodes/types.ts';
import { planNodeUpgrade } from '../nodes/plan.ts';
import { observeGroups } from '../cluster/groups.ts';
import { openCluster } from '../run/open.ts';
import type { PlanOptions } from './upgrade-options.ts';
import { checkUserMetadata, type Subject, userMetadata } from '../machine/user-metadata.ts';
import { revise, type Session } from '../session/session.ts';
import { type NodesSummary, summariseNodes, summariseTemplates, type TemplateSummary } from './roll-plan.ts';
import { Boots } from '../boot/sources-of-release.ts';
import type { Drafting } from '../machine/draft.ts';
import { applyWaivers, assertWaivable } from '../preflight/waivers.ts';

/** What a run would do, and everything that would stop it. */
export interface Plan {
  ok: boolean;
  cluster: string;
  project: string;
  version?: string;
  templates: TemplateSummary[];
  masters?: MastersSummary;
  nodes?: NodesSummary;
  findings: Finding[];
}

/** A plan with all that it takes to carry it out, secrets included. */
export interface Prepared {
  session: Session;
  plan: Plan;
  aims: Aim[];
  masters?: MasterPlan;
  nodes?: NodePlan;
  /** In place of `nodes`, where those cannot be judged before the masters are back. */
  nodesLater?: () => Promise<NodePlan>;
}

export async function plan(options: PlanOptions, runtime: Runtime): Promise<Plan> {
  return (await prepareUpgrade(options, runtime)).plan;
}

export async function prepareUpgrade(options: PlanOptions, runtime: Runtime): Promise<Prepared> {
  const drafting = await startDrafting(options, runtime);
  const { session, version } = drafting;
  if (options.only === 'templates') {
    const aims = await draftAims(drafting, await observeGroups(session, options.pools), () => undefined);
    return describe({ session, aims }, unique(aims.flatMap(({ target }) => target.findings)), version);
  }
  const survey = takesInMasters(options) ? await surveyMasters(session) : undefined;
  if (!survey || (survey.masters.length === 0 && !options.only)) {
    const nodes = await planNodeUpgrade(drafting, options);
    return describe(
      { session, aims: nodes.aims, nodes },
      [...(survey ? [NO_MASTERS] : []), ...nodes.findings],
      version,
    );
  }
  const masters = await planMasterUpgrade(drafting, options, survey);
  if (options.only === 'masters') return describe({ session, aims: [], masters }, masters.findings, version);

  const planNodes = async () =>
    asOneUpgrade(masters, await planNodeUpgrade(drafting, options, masters.version));
  if (masters.upgrade && (masters.resumed || !masters.hasApi)) {
    return describe(
      { session, aims: [], masters, nodesLater: planNodes },
      [...masters.findings, NODES_LATER],
      version,
    );
  }
  const nodes = await planNodes();
  return describe(
    { session, aims: nodes.aims, masters, nodes },
    [...masters.findings, ...nodes.findings],
    version,
  );
}

const takesInMasters = ({ only, pools, toGroupTemplate }: PlanOptions) =>
  only ? only === 'masters' : !pools?.length && !toGroupTemplate;

const NO_MASTERS: Finding = {
  severity: 'notice',
  code: 'no-master',
  message: 'The cluster has no master that kuberoll or kube-up made, so only its nodes are upgraded.',
};

const NODES_LATER: Finding = {
  severity: 'notice',
  code: 'nodes-later',
  message: 'The nodes are planned, checked and upgraded once the masters are well.',
};

/** Masters and nodes that go up together come back together, even if the run was killed between the two. */
function asOneUpgrade({ upgrade, record }: MasterPlan, nodes: NodePlan): NodePlan {
  const { startedAt = '', withNodes, state } = upgrade ?? record.content.upgrade ?? {};
  const haveFollowed = Object.values(nodes.journal.content.groups).some(
    (group) => group.startedAt >= startedAt,
  );
  if (!withNodes || haveFollowed || (state !== 'rolling' && state !== 'done')) return nodes;
  for (const group of nodes.groups) group.record.startedAt = startedAt;
  return nodes;
}

/** The user's own files are read and measured before the first request. */
async function startDrafting(options: PlanOptions, runtime: Runtime): Promise<Drafting> {
  const { toGroupTemplate, refreshImage, metadataFromFile, only } = options;
  if (toGroupTemplate && (refreshImage || metadataFromFile?.length || only === 'templates')) {
    throw failure(
      'bad-flags',
      '--to-group-template makes no template, so it cannot go with -P, --refresh-image or --metadata-from-file.',
    );
  }
  if (!takesInMasters(options) && (options.renewCertificates || options.allowEtcdUpgrade)) {
    throw failure(
      'bad-flags',
      '--renew-certificates and --allow-etcd-upgrade are for the masters, which this run leaves alone.',
    );
  }
  if (only === 'masters' && (toGroupTemplate || options.pools?.length)) {
    throw failure('bad-flags', '--pool and --to-group-template are for nodes, so they cannot go with -M.');
  }
  const opened = await openCluster(options, runtime, async (spec) => {
    assertWaivable(spec.upgrade.waive);
    const pools = only === 'masters' ? [] : spec.nodePools.map((pool): Subject => ({ role: 'node', pool }));
    const subjects = takesInMasters(options) ? [...pools, { role: 'master' } as const] : pools;
    if (!toGroupTemplate) await checkUserMetadata(spec, subjects, userMetadata(spec, options, runtime.cwd));
  });
  const boots = await Boots.open(opened, options.kubeUp);
  const version = await boots.wantedVersion();
  const session = revise(opened, { spec: withKubeUp(opened.spec, options.kubeUp, version) });
  return {
    session,
    boots: boots.in(session),
    userMetadata: userMetadata(session.spec, options, runtime.cwd),
    version,
    refreshImage,
  };
}

export function describe(prepared: Omit<Prepared, 'plan'>, found: Finding[], version?: string): Prepared {
  const { session, aims, masters, nodes } = prepared;
  const { name: cluster, project, upgrade } = session.spec;
  // Masters and nodes share some images, and some checks.
  const distinct = new Map(found.map((finding) => [JSON.stringify(finding), finding]));
  const findings = applyWaivers([...distinct.values()], upgrade.waive);
  const summary = {
    templates: [
      ...(masters?.templates.map((template) => template.summary) ?? []),
      ...summariseTemplates(aims),
    ],
    masters: masters?.summary,
    nodes: nodes && summariseNodes(nodes),
  };
  return {
    ...prepared,
    plan: { ok: errorsIn(findings).length === 0, cluster, project, version, ...summary, findings },
  };
}
