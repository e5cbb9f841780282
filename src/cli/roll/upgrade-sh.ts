import { parseArgs } from 'node:util';
import { upgrade, type UpgradeOptions } from '../../apply/upgrade.ts';
import { ignoredVariables } from '../../config/ignored.ts';
import { KuberollError, messageOf, refuseOnErrors } from '../../core/errors.ts';
import type { Environment } from '../../core/runtime.ts';
import { planOptions } from './options.ts';
import { reportRoll } from './report.ts';

const USAGE = `Usage: upgrade.sh [-M | -N | -P] [-c] VERSION

  -M  upgrade only the master
  -N  upgrade only the nodes
  -P  only create the new node template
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
  concurrent: flag('c'),
  help: flag('h'),
};

/** `cluster/gce/upgrade.sh`, with the original's flags and pace. Like the original, it does not ask. */
export async function upgradeScript(args: string[]): Promise<void> {
  if (args.some((arg) => /^-[MNPolc]*h/.test(arg))) return void process.stdout.write(USAGE);
  await reportRoll('upgrade', { yes: true }, (host, options) => {
    const given = scriptOptions(args, host.env);
    const ignored = ignoredVariables(host.env, 'upgrade');
    refuseOnErrors(ignored);
    for (const finding of ignored) host.emit({ kind: 'finding', finding });
    return upgrade({ ...given, ...options }, host);
  });
}

function scriptOptions(args: string[], env: Environment): UpgradeOptions {
  const {
    values: { concurrent, help, ...scope },
    positionals,
  } = parse(args);
  if (positionals.length !== 1)
    throw misuse(positionals.length === 0 ? 'No version was given.' : 'Only one version can be given.');
  const maxUnavailable = (concurrent && env.NODE_UPGRADE_PARALLELISM) || 1;
  return {
    ...planOptions(positionals[0], scope),
    maxSurge: 0,
    maxUnavailable,
    waive: ['bare-pods', 'empty-dir'],
  };
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw misuse(`${messageOf(error).split('. ')[0]}.`);
  }
}

const misuse = (message: string) => new KuberollError('bad-flags', message, { remedy: USAGE.split('\n')[0] });
