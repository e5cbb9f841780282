import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { KuberollError } from '../../core/errors.ts';
import { packagePath } from '../../core/package.ts';
import type { Environment } from '../../core/runtime.ts';
import { type ClusterScenario, versionOf } from '../scenario.ts';
import type { World } from '../world.ts';

/** A cluster of kuberoll's own is made by running it, so the sandbox assumes nothing about how. */
export async function seedKuberoll(
  { scenario }: World,
  wanted: ClusterScenario,
  dir: string,
  env: Environment,
) {
  refuseKubeUpKeys(wanted);
  const config = {
    project: scenario.project,
    zone: scenario.zone,
    name: wanted.name,
    masters: { count: wanted.masters },
    nodePools: [{ name: 'minion', count: wanted.nodes }],
    ...wanted.config,
  };
  await writeFile(join(dir, 'cluster.yaml'), dump(config));
  const { masterVersion = versionOf(wanted) } = wanted;
  await kuberoll(['up', versionOf(wanted)], dir, env);
  if (masterVersion !== versionOf(wanted)) await kuberoll(['upgrade', '-M', masterVersion], dir, env);
}

function refuseKubeUpKeys({
  zones,
  distro,
  autoscaler,
  regional,
  paginated,
  ...rest
}: ClusterScenario): void {
  const updateType = rest.updateType === 'PROACTIVE';
  const kubeEnv = Object.keys(rest.kubeEnv).length > 0;
  const settings = { zones, distro, autoscaler, regional, paginated, updateType, kubeEnv };
  const [key] = Object.entries(settings).find(([, value]) => value) ?? [];
  if (!key) return;
  const remedy = 'Describe the cluster under cluster.config, in the keys of cluster.yaml.';
  throw new KuberollError('bad-scenario', `cluster.${key} is only for clusters made by kube-up.`, { remedy });
}

function kuberoll(args: string[], cwd: string, variables: Environment): Promise<void> {
  const env = { PATH: process.env.PATH, NODE_OPTIONS: process.env.NODE_OPTIONS, HOME: cwd, ...variables };
  return new Promise((resolve, reject) => {
    execFile(
      process.execPath,
      [packagePath('dist/kuberoll.js'), ...args, '--yes'],
      { cwd, env },
      (error, _, stderr) => {
        if (!error) return resolve();
        const message = `The scenario's cluster could not be made: kuberoll ${args.join(' ')} failed.\n${stderr.trimEnd()}`;
        reject(new KuberollError('bad-scenario', message));
      },
    );
  });
}
