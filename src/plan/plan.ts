import { KuberollError } from '../core/errors.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { draftAims } from './nodes/targets.ts';
import type { Aim, NodePlan } from './nodes/types.ts';
import { planNodeUpgrade } from './nodes/upgrade.ts';
import { observeGroups } from './observe/groups.ts';
import { openCluster } from './open.ts';
import type { PlanOptions } from './options.ts';
import { checkUserMetadata, type Subject, userMetadata } from './read.ts';
import type { Session } from './session.ts';
import { type NodesSummary, summariseNodes, summariseTemplates, type TemplateSummary } from './summary.ts';
import { Boots } from './templates/boots.ts';
import type { Drafting } from './templates/draft.ts';
import { applyWaivers, assertWaivable } from './waivers.ts';

/** What a run would do, and everything that would stop it. */
export interface Plan {
  ok: boolean;
  cluster: string;
  project: string;
  version?: string;
  templates: TemplateSummary[];
  nodes?: NodesSummary;
  findings: Finding[];
}

/** A plan with all that it takes to carry it out, secrets included. */
export interface Prepared {
  session: Session;
  plan: Plan;
  aims: Aim[];
  nodes?: NodePlan;
}

export async function plan(options: PlanOptions, runtime: Runtime): Promise<Plan> {
  return (await prepareUpgrade(options, runtime)).plan;
}

export async function prepareUpgrade(options: PlanOptions, runtime: Runtime): Promise<Prepared> {
  const drafting = await startDrafting(options, runtime);
  const { session, version } = drafting;
  if (options.only === 'templates') {
    const aims = await draftAims(drafting, await observeGroups(session, options.pools), () => undefined);
    return describe({ session, aims }, [...new Set(aims.flatMap(({ target }) => target.findings))], version);
  }
  const nodes = await planNodeUpgrade(drafting, options);
  return describe({ session, aims: nodes.aims, nodes }, nodes.findings, version);
}

/** The user's own files are read and measured before the first request. */
async function startDrafting(options: PlanOptions, runtime: Runtime): Promise<Drafting> {
  const { toGroupTemplate, refreshImage, metadataFromFile, only } = options;
  if (toGroupTemplate && (refreshImage || metadataFromFile?.length || only === 'templates')) {
    throw new KuberollError(
      'bad-flags',
      '--to-group-template makes no template, so it cannot go with -P, --refresh-image or --metadata-from-file.',
    );
  }
  const session = await openCluster(options, runtime, async (spec) => {
    assertWaivable(spec.upgrade.waive);
    const subjects = spec.nodePools.map((pool): Subject => ({ role: 'node', pool }));
    if (!toGroupTemplate) await checkUserMetadata(spec, subjects, userMetadata(spec, options, runtime.cwd));
  });
  const read = userMetadata(session.spec, options, runtime.cwd);
  const boots = await Boots.open(session);
  return { session, boots, userMetadata: read, version: await boots.wantedVersion(), refreshImage };
}

export function describe(prepared: Omit<Prepared, 'plan'>, found: Finding[], version?: string): Prepared {
  const {
    session: { spec },
    aims,
    nodes,
  } = prepared;
  const findings = applyWaivers(found, spec.upgrade.waive);
  const summary = { templates: summariseTemplates(aims), nodes: nodes && summariseNodes(nodes) };
  const ok = errorsIn(findings).length === 0;
  return {
    ...prepared,
    plan: { ok, cluster: spec.name, project: spec.project, version, ...summary, findings },
  };
}
