import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { isMapping, omit, pick } from '../core/collections.ts';
import { failure, messageOf } from '../core/errors.ts';
import { packageVersion } from '../core/package.ts';
import { ParseError, parseJson } from '../core/parse.ts';
import type { Runtime } from '../core/runtime.ts';
import { MIB, readText } from '../core/text.ts';
import { flagOf } from './flags.ts';
import { fingerprint } from './plan-facts.ts';

const KIND = 'kuberoll-plan';
const FORMAT = 1;
const MOST_BYTES = 32 * MIB;

const planSchema = z.object({
  /** The digest of all the rest. */
  id: z.string(),
  /** The command that carries it out. */
  command: z.string(),
  cluster: z.string(),
  project: z.string(),
  createdAt: z.string(),
  options: z.record(z.string(), z.unknown()),
  inputs: z.record(z.string(), z.string()),
  steps: z.array(z.string()),
  goals: z.array(z.string()),
  /** Its goals name no templates, since those could not all be drafted in advance. */
  byVersionOnly: z.boolean().optional(),
  /** The groups that it creates. Its goals do not name them, since there is no template to clone yet. */
  newGroups: z.array(z.string()).optional(),
  /** The plan as `--json` shows it, for people and policy tools. */
  review: z.unknown().optional(),
});

export type SavedPlan = z.output<typeof planSchema>;

export interface PlanFileOptions {
  /** With a dry run: the file to save the plan in. */
  out?: string;
  /** The file of a saved plan, to do exactly that. */
  plan?: string;
}

/** What the runner is to do about a plan file. */
export type PlanFile = { name: string } & (
  { saved: SavedPlan } | { saved?: undefined; options: SavedPlan['options'] }
);

/** These belong to one invocation, and are not saved. */
const OF_ONE_RUN = [
  'out',
  'plan',
  'dryRun',
  'detailedExitcode',
  'json',
  'yes',
  'context',
  'pauseAfter',
  'maxDuration',
];
/** These are saved, but may be given again: the plan may be applied from another folder. */
const PLACES = ['config', 'state'];

/** The options to run with. Those of a saved plan are its own, so `--plan FILE` needs no others. */
export function withPlanFile<Options extends PlanFileOptions & { dryRun?: boolean }>(
  command: string,
  options: Options,
  { cwd }: Runtime,
): Options & { planFile?: PlanFile } {
  const { out, plan, dryRun } = options;
  const all = { ...options } as Record<string, unknown>;
  const given = pick(all, (key) => all[key] !== undefined);
  const choices = pick(given, (key) => !OF_ONE_RUN.includes(key) && typeof given[key] !== 'function');
  if (out !== undefined && (!dryRun || plan !== undefined))
    throw failure(
      'bad-flags',
      '--out saves a plan without carrying it out.',
      'Use it with `plan` or --dry-run, and without --plan.',
    );
  if (out !== undefined) return { ...options, planFile: { name: out, options: choices } };
  if (plan === undefined) return options;

  const saved = readPlan(resolve(cwd, plan), plan);
  if (saved.command !== command)
    throw failure(
      'bad-plan',
      `${plan} is a plan for \`kuberoll ${saved.command}\`.`,
      `Run \`kuberoll ${saved.command} --plan\` with it.`,
    );
  const clash = Object.keys(omit(choices, ...PLACES)).find(
    (key) => String(choices[key]) !== String(saved.options[key]),
  );
  if (clash) {
    const name = { version: 'the version', only: '-M, -N or -P', pools: '--pool' }[clash] ?? flagOf(clash);
    throw failure(
      'bad-flags',
      `${plan} was not made with ${name} as it is given here.`,
      'A saved plan brings its own flags. Leave that out, or make a new plan.',
    );
  }
  return { ...(saved.options as Options), ...given, planFile: { name: plan, saved } };
}

/** A tool that loads and saves JSON may spell the time another way. */
const idOf = ({ id, createdAt, ...rest }: Record<string, unknown>) =>
  fingerprint({ ...rest, createdAt: Date.parse(String(createdAt)) });

function readPlan(path: string, file: string): SavedPlan {
  const unusable = (
    problem: string,
    remedy = 'Save a plan with `kuberoll plan --out` or `kuberoll apply --dry-run --out`.',
  ) => failure('bad-plan', problem, remedy);
  let json: unknown;
  try {
    json = parseJson({ file, text: readText(path, file, MOST_BYTES) });
  } catch (error) {
    throw error instanceof ParseError ? unusable(error.message) : error;
  }
  if (!isMapping(json) || json.kind !== KIND) throw unusable(`${file} is not a saved plan.`);
  if (typeof json.format === 'number' && json.format > FORMAT)
    throw unusable(
      `${file} has format ${json.format}; this kuberoll reads up to ${FORMAT}.`,
      `Use kuberoll ${String(json.writtenBy)} or later.`,
    );
  const { data } = planSchema.safeParse(json);
  // What was reviewed must be what is carried out.
  if (data?.id !== idOf(json))
    throw unusable(
      `${file} has been changed since it was saved.`,
      'Change the cluster file or the flags instead, and save a new plan.',
    );
  return data;
}

export async function writePlan(file: string, plan: Omit<SavedPlan, 'id'>, { cwd }: Runtime): Promise<void> {
  const content = { kind: KIND, format: FORMAT, writtenBy: packageVersion(), ...plan };
  const text = JSON.stringify({ id: idOf(content), ...content }, undefined, 2);
  await writeFile(resolve(cwd, file), `${text}\n`).catch((error: unknown) => {
    throw failure(
      'unwritable-file',
      `The plan was not saved: ${messageOf(error)}.`,
      'Give --out a file in a folder that you can write to.',
    );
  });
}
