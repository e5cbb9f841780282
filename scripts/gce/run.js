// The acceptance run against a real project. docs/acceptance.md describes it.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

const USAGE = `Usage: npm run test:gce -- --project ID [--zone ZONE] [--from VERSION] [--to VERSION] [--yes]
       npm run test:gce -- --project ID [--zone ZONE] --clean NAME`;
const OWN_NAME = /^kuberoll-test-[0-9a-f]{6}$/;

function refuse(message) {
  console.error(`${message}\n${USAGE}`);
  process.exit(1);
}

function readOptions() {
  const text = (value) => ({ type: 'string', ...(value && { default: value }) });
  const options = {
    project: text(),
    zone: text('us-central1-b'),
    from: text('v1.33.4'),
    to: text('v1.34.3'),
    clean: text(),
    yes: { type: 'boolean' },
  };
  try {
    return parseArgs({ options }).values;
  } catch (error) {
    return refuse(error.message);
  }
}

const { project, zone, from, to, clean, yes } = readOptions();
// Never from a variable or from gcloud, which may well name production.
if (!project) refuse('This creates VMs that cost money, so it needs a project to be named with --project.');
if (clean !== undefined && !OWN_NAME.test(clean))
  refuse('--clean takes the name of a run, such as kuberoll-test-0a1b2c.');

const { adapters, kuberoll } = await import('./product.js');
const { testBeliefs } = await import('./beliefs.js');
const { deleteBackups, deleteProbes, leftovers, lifecycle } = await import('./lifecycle.js');

const name = clean ?? `kuberoll-test-${randomBytes(3).toString('hex')}`;
const cwd = mkdtempSync(join(tmpdir(), 'kuberoll-gce-'));
process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
const config = {
  project,
  zone,
  name,
  state: `gs://${name}`,
  network: { name },
  nodePools: [{ name: 'minion', count: 2 }],
};
writeFileSync(join(cwd, 'cluster.yaml'), JSON.stringify(config));

/** A variable beats the file, so one left in the shell could point this at a real cluster. Only the mirrors' stay. */
const isOfACluster = (variable) =>
  variable.startsWith('KUBE_') ||
  adapters.VARIABLES.some(
    (known) => known.name === variable && !['registry', 'downloads'].includes(known.key),
  );
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([variable]) => !isOfACluster(variable))),
  KUBECONFIG: join(cwd, 'kubeconfig'),
};

const describe = (error) =>
  (error.findings ?? [error]).map(({ message, remedy = '' }) => `${message} ${remedy}`.trim()).join('\n');

function onEvent(event) {
  if (event.kind === 'step') console.log(`    ${event.subject}: ${event.message}`);
  if (event.kind === 'finding') console.log(`    ${event.finding.severity}: ${event.finding.message}`);
}

const spec = await adapters.loadSpec({}, { env, cwd }).catch((error) => refuse(describe(error)));
const contextOf = (signal) => ({ env, cwd, signal, onEvent });
const sessionOf = (signal) =>
  adapters.openSession('test:gce', spec, { env, cwd, signal, clock: adapters.systemClock, emit: onEvent });

const interrupt = new AbortController();
const results = [];

/** Answers whether it passed. */
async function step(title, work) {
  console.log(`\n${title}`);
  const started = Date.now();
  const failure = await work().then(() => undefined, describe);
  if (failure !== undefined) console.log(failure);
  const seconds = Math.round((Date.now() - started) / 1000);
  results.push({
    verdict: failure === undefined ? 'passed' : 'FAILED',
    title: `${title} (${seconds}s)`,
    detail: failure,
  });
  return failure === undefined;
}

async function isAgreed() {
  if (clean) console.log(`This deletes all that is named ${name} in project ${project}.`);
  else {
    const { changes } = await kuberoll.up({ ...contextOf(), version: from, dryRun: true });
    console.log(`In project ${project}, this creates:`);
    for (const { kind, name: resource, detail } of changes)
      console.log(`  ${kind} ${resource}${detail ? ` (${detail})` : ''}`);
    console.log(`  a surge VM, snapshots and further templates, as it goes from ${from} to ${to} and back`);
    console.log(`  up to four small VMs, with templates, a disk and its snapshots, named ${name}-probe-…`);
    console.log(`It then deletes all of them. If it is killed, run it again with --clean ${name}.`);
  }
  if (yes) return true;
  if (!process.stdin.isTTY) refuse('There is no terminal to ask in. Pass --yes to go ahead.');
  return /^y(es)?$/i.test(await adapters.answerTo('Go ahead?', process.stdout, interrupt.signal));
}

async function askBeliefs() {
  const session = sessionOf(interrupt.signal);
  const master = await session.compute.get(`projects/${project}/zones/${zone}/instances/${name}-master`);
  for await (const { belief, verdict, detail } of testBeliefs(
    session,
    master.networkInterfaces[0].subnetwork,
  )) {
    console.log(`    ${verdict}: ${belief}`);
    results.push({ verdict, title: belief, detail });
  }
  // They would take the quota that the surge needs.
  await deleteProbes(session);
}

async function test() {
  const { up, ...later } = lifecycle(contextOf(interrupt.signal), () => sessionOf(interrupt.signal), {
    from,
    to,
  });
  for (const [title, work] of Object.entries({ up, beliefs: askBeliefs, ...later }))
    if (!(await step(title, work))) return;
}

/** Each part is tried whatever became of the one before, and no interrupt reaches it. */
async function cleanUp() {
  const { signal } = new AbortController();
  const session = sessionOf(signal);
  await deleteProbes(session).catch((error) => console.log(describe(error)));
  // Without its state, a cluster that is still there could be neither inspected nor deleted as it should be.
  const isDown = await step('down', () => kuberoll.down(contextOf(signal)));
  await step('nothing is left', async () => {
    if (isDown) await deleteBackups(session);
    const left = await leftovers(session);
    if (left.length > 0) throw new Error(`${left.join('\n')}\nRun it again with --clean ${name}.`);
  });
}

if (!(await isAgreed().catch((error) => refuse(describe(error))))) process.exit(1);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    console.log('\nStopping. It ends once it has cleaned up.');
    interrupt.abort(new Error('It was interrupted.'));
  });
}
if (!clean) await test();
await cleanUp();

console.log('\nReport');
for (const { verdict, title, detail } of results)
  console.log(
    `  ${verdict.padEnd(12)}  ${title}${detail ? `\n${detail.replace(/^/gm, ' '.repeat(18))}` : ''}`,
  );
const some = (...verdicts) => results.some(({ verdict }) => verdicts.includes(verdict));
process.exitCode = some('FAILED') ? 1 : some('did not hold', 'not tested') ? 2 : 0;
