import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { loadAll } from 'js-yaml';
import { KuberollError, messageOf } from '../../core/errors.ts';
import type { Scenario } from '../scenario.ts';

/** The scenario's Kubernetes objects: those given in place, and those in the files that it names. */
export async function readManifests({ manifests, cluster }: Scenario, baseDir: string): Promise<unknown[]> {
  if (manifests.length > 0 && !cluster) {
    const remedy = 'Add a cluster to the scenario, or take the manifests out.';
    throw new KuberollError('bad-scenario', 'The scenario has manifests, but no cluster to put them in.', {
      remedy,
    });
  }
  const documents = await Promise.all(
    manifests.map(async (entry) => (typeof entry === 'string' ? read(resolve(baseDir, entry)) : [entry])),
  );
  return documents.flat().filter(Boolean);
}

async function read(file: string): Promise<unknown[]> {
  try {
    return loadAll(await readFile(file, 'utf8'));
  } catch (error) {
    const remedy = "A manifest is a YAML file, named by its path from the scenario file's folder.";
    throw new KuberollError('bad-scenario', `Cannot read ${file}: ${messageOf(error)}`, { remedy });
  }
}
