import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { upgrade, type UpgradeOptions } from '../../commands/upgrade.ts';
import { ignoredVariables } from '../../config/ignored.ts';
import { when } from '../../core/collections.ts';
import { failure, messageOf, refuseOnErrors } from '../../core/errors.ts';
import type { Runtime } from '../../core/runtime.ts';
import { TemplateFailure } from '../../machine/template.ts';
import { isVersion } from '../../release/version-form.ts';
import { minorOf } from '../../release/version.ts';
import { MASTER_VARIABLES, passGates } from './gates.ts';
import { planOptions } from './options.ts';
import { reportRoll } from './report.ts';

const USAGE = `Usage: upgrade.sh [-M | -N | -P] [-o] [-c] (-l | VERSION)

Upgrades the masters, then the nodes.

  -M  upgrade only the masters
  -N  upgrade only the nodes
  -P  only create the new node template
  -o  give the nodes the OS that KUBE_NODE_OS_DISTRIBUTION names
  -l  with -M: upload and use the build in KUBE_ROOT, or in this folder
  -c  replace NODE_UPGRADE_PARALLELISM nodes at a time
  -h  show this help

VERSION is a release (v1.34.3), a CI build, or a publication (release/stable,
release/latest, ci/latest). \`kuberoll upgrade --help\` shows what more it can do.
`;

const flag = (short: string) => ({ type: 'boolean', short }) as const;
const FLAGS = {
  masters: flag('M'),
  nodes: flag('N'),
  templates: flag('P'),
  os: flag('o'),
  local: flag('l'),
  concurrent: flag('c'),
};

/** The original's exit code when it could not make a template. */
const NO_TEMPLATE = 2;

const OS_VARIABLES = ['KUBE_NODE_OS_DISTRIBUTION', 'KUBE_OS_DISTRIBUTION'];

/** `cluster/gce/upgrade.sh`, with the original's flags and pace. It asks only what the original asked. */
export async function upgradeScript(args: string[]): Promise<void> {
  if (args.some((arg) => /^-[MNPolc]*h|^--help$/.test(arg))) return void process.stdout.write(USAGE);
  let thrown: unknown;
  await reportRoll('upgrade', { yes: true }, async (terminal, options) => {
    const host = { ...terminal, script: 'upgrade.sh' };
    const given = scriptOptions(args, host);
    refuseOnErrors(ignoredVariables(host.env, host.script));
    const consent =
      given.only === 'masters' || !given.only ? await passGates(host, given.version) : undefined;
    const variables = [
      ...when(consent, ...Object.keys(MASTER_VARIABLES)),
      ...when(given.kubeUp?.nodeOs, ...OS_VARIABLES),
    ];
    const kubeUp = { ...given.kubeUp, masterEnv: consent?.masterEnv, variables };
    const allowEtcdUpgrade = consent?.allowEtcdUpgrade;
    return upgrade({ ...given, ...options, kubeUp, allowEtcdUpgrade }, host).catch((error: unknown) => {
      thrown = error;
      throw error;
    });
  });
  if (thrown instanceof TemplateFailure) process.exitCode = NO_TEMPLATE;
}

function scriptOptions(args: string[], { env, cwd }: Runtime): UpgradeOptions {
  const { values, positionals } = parse(args);
  const { concurrent, os, local, ...scope } = values;
  const [version] = positionals;
  if (positionals.length > 1) throw misuse('Only one version can be given.');
  if (!version && !local) throw misuse('No version was given.');
  const options = planOptions(local ? undefined : version, scope);
  // The original found this out after it had replaced the master.
  if (local && options.only !== 'masters')
    throw misuse('Nodes cannot be upgraded to a local build, so -l needs -M.');

  const usualOs = version && isVersion(version) && minorOf(version) < 8 ? 'debian' : 'gci';
  const nodeOs = os ? env.KUBE_NODE_OS_DISTRIBUTION || env.KUBE_OS_DISTRIBUTION || usualOs : undefined;
  return {
    ...options,
    maxSurge: 0,
    maxUnavailable: (concurrent && env.NODE_UPGRADE_PARALLELISM) || 1,
    waive: ['bare-pods', 'empty-dir'],
    kubeUp: { nodeOs, localBuild: local ? resolve(cwd, env.KUBE_ROOT || '.') : undefined },
  };
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw misuse(`${messageOf(error).split('. ')[0]}.`);
  }
}

const misuse = (message: string) => failure('bad-flags', message, USAGE.split('\n')[0]);
