import { realpathSync } from 'node:fs';
import { kuberoll, run, scratch } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { installed } from './support/programs.ts';

const PYTHON = installed('gcloud-v588', 'python');
const GCLOUD = realpathSync(installed('gcloud-v588', 'gcloud.py'));

const script = (version) => `#!/bin/bash\n# Joins the cluster.\n/opt/join-cluster --version ${version}\n`;

const CLUSTER = `project: demo
nodePools:
  - name: batch
    group: batch
    metadata:
      startup-script: { file: boot.sh.liquid }
`;

test.each([
  ['zonal', '--zone=us-central1-b'],
  ['regional', '--region=us-central1'],
])('gcloud makes a %s group, kuberoll upgrades it, and gcloud reads the result back', async (_, place) => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', masterVersion: 'v1.34.3', nodes: 0 } });
  const cwd = scratch({
    'boot.sh': script('v1.33.4'),
    'boot.sh.liquid': script('{{ version }}'),
    'cluster.yaml': CLUSTER,
  });
  const options = { cwd, env: box.env };
  async function gcloud(words) {
    const { status, stdout, stderr } = await run(
      PYTHON,
      [GCLOUD, 'compute', ...words.split(' '), '--format=json', '--quiet'],
      options,
    );
    if (status !== 0) throw new Error(stderr);
    return JSON.parse(stdout.slice(stdout.search(/^[[{]/m)));
  }

  const settings =
    '--machine-type=e2-standard-4 --image-family=debian-12 --image-project=debian-cloud --boot-disk-size=50GB';
  const marks =
    '--tags=batch --labels=team=data --metadata=owner=data-team --metadata-from-file=startup-script=boot.sh';
  const [before] = await gcloud(`instance-templates create batch-v1 ${settings} ${marks}`);
  await gcloud(`instance-groups managed create batch ${place} --template=batch-v1 --size=3`);
  await gcloud(`instance-groups managed wait-until batch ${place} --stable`);

  const upgrade = await kuberoll(['upgrade', '-N', 'v1.34.3', '--yes'], options);
  expect(upgrade).toMatchObject({ status: 0 });

  const group = await gcloud(`instance-groups managed describe batch ${place}`);
  const members = await gcloud(`instance-groups managed list-instances batch ${place}`);
  const after = await gcloud(`instance-templates describe ${group.instanceTemplate.split('/').at(-1)}`);
  expect(group).toMatchObject({
    targetSize: 3,
    status: { isStable: true, stateful: { hasStatefulConfig: false } },
  });
  expect(members.map(({ version, instanceStatus }) => [version.instanceTemplate, instanceStatus])).toEqual(
    Array(3).fill([after.selfLink, 'RUNNING']),
  );
  expect(box.metadata(after)).toEqual({
    owner: 'data-team',
    'startup-script': expect.stringContaining('v1.34.3'),
  });
  const { metadata, disks, ...unchanged } = before.properties;
  expect(after.properties).toMatchObject(unchanged);
  expect(after.properties.disks[0].initializeParams.diskSizeGb).toBe(disks[0].initializeParams.diskSizeGb);

  const vms = await gcloud('instances list --filter=name~^batch-');
  const versions = vms.map(({ name }) => box.cluster.get('nodes', name).status.nodeInfo.kubeletVersion);
  expect(versions).toEqual(['v1.34.3', 'v1.34.3', 'v1.34.3']);
  await box.close();
});
