// docs/terraform.md, run as written by OpenTofu and Google's provider, in a network that has only loopback.
import { readFileSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { pipeline } from 'node:stream';
import { Namespace } from '../rig/support/namespace.ts';
import { budget, deployment } from '../sandbox/kubernetes/support/objects.ts';
import { KUBEROLL, ROOT, run, scratch } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { installed } from './support/programs.ts';

const TOFU = installed('opentofu', 'tofu');
const OLD = 'v1.33.4';
const NEW = 'v1.34.3';

const page = readFileSync(join(ROOT, 'docs/terraform.md'), 'utf8');
const block = (language) => new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(page)[1];

const regional = (hcl) =>
  hcl
    .replace('google_compute_instance_group_manager', 'google_compute_region_instance_group_manager')
    .replace(/zone +=.*/, 'region = "us-central1"')
    .replace(
      'max_unavailable_fixed = 1',
      'max_unavailable_fixed = 3\ninstance_redistribution_type = "PROACTIVE"',
    );

/** A universe other than Google's keeps the provider from asking Google whose token this is. */
const providerFor = ({ urls }) => `
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project                 = "demo"
  access_token            = "sandbox"
  universe_domain         = "sandbox.invalid"
  poll_interval           = "100ms"
  compute_custom_endpoint = "${urls.compute}/compute/v1/"
}
`;

const CLI_CONFIG = `
provider_installation {
  filesystem_mirror { path = ${JSON.stringify(join(TOFU, '../../plugins'))} }
}
`;

let namespace;
beforeEach(async () => void (namespace = await Namespace.create()));
afterEach(() => namespace.close());

/** Gives a shell in a reader's folder, from which only the sandbox's ports can be reached. */
async function shellBeside(box, hcl) {
  for (const url of Object.values(box.urls)) {
    const port = Number(new URL(url).port);
    await namespace.listen('127.0.0.1', port, (client) =>
      pipeline(client, connect(port, '127.0.0.1'), client, () => {}),
    );
  }
  const cwd = scratch({
    'main.tf': hcl,
    'provider.tf': providerFor(box),
    'cluster.yaml': block('yaml'),
    'cli.tfrc': CLI_CONFIG,
  });
  const bin = scratch();
  symlinkSync(TOFU, join(bin, 'terraform'));
  symlinkSync(KUBEROLL, join(bin, 'kuberoll'));
  const env = {
    ...box.env,
    PATH: bin + delimiter + process.env.PATH,
    TF_CLI_CONFIG_FILE: join(cwd, 'cli.tfrc'),
    TF_CLI_ARGS: '-no-color',
  };
  return async (script, exits = 0) => {
    const [nsenter, ...enter] = namespace.enter;
    const { status, stdout, stderr } = await run(nsenter, [...enter, 'bash', '--norc', '-euc', script], {
      cwd,
      env,
    });
    if (status !== exits) throw new Error(`${script}\nexited ${status}, not ${exits}:\n${stdout}${stderr}`);
    return stdout + stderr;
  };
}

test.each([
  ['zonal', block('hcl')],
  ['regional', regional(block('hcl'))],
])('Terraform changes a %s group, kuberoll rolls it forth and back, and nothing drifts', async (_, hcl) => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', masterVersion: NEW, nodes: 0 } });
  const shell = await shellBeside(box, hcl);
  const nodes = () => box.members('batch').map(({ name }) => box.cluster.get('nodes', name));
  const versions = () => nodes().map((node) => node?.status.nodeInfo.kubeletVersion);
  const templates = () => box.list('instanceTemplates').filter(({ name }) => name.startsWith('batch-'));

  await shell(`terraform init && terraform apply -auto-approve -var kubernetes_version=${OLD}`);
  await box.settled();
  await shell('kuberoll validate --wait 1m');
  expect(versions()).toEqual([OLD, OLD, OLD]);
  box.cluster.apply([deployment('web', 3), budget('web', { maxUnavailable: 1 })]);

  expect(await shell(block('sh'))).toContain('No changes.');
  expect([versions(), templates().length]).toEqual([[NEW, NEW, NEW], 1]);

  expect(await shell('kuberoll rollback --yes', 1)).toContain('[no-former-template]');

  await shell(block('sh').replaceAll(NEW, OLD).replace('--yes', '--yes --waive downgrade --max-surge 0'));
  expect([versions(), templates().length]).toEqual([[OLD, OLD, OLD], 1]);
  expect(box.cluster.ledger.report()).toMatchObject({ killedPods: [], brokenBudgets: [] });
  expect(
    box.writes('kubernetes').filter(({ path }) => path.endsWith('/eviction')).length,
  ).toBeGreaterThanOrEqual(6);

  // The plan does see drift where there is some.
  box.resize('batch', 4);
  await shell(`terraform plan -detailed-exitcode -var kubernetes_version=${OLD}`, 2);
});
