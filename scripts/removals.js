// Asks the real programs of Kubernetes what they no longer accept, for src/release/removals.ts.
// Usage: node scripts/removals.js FOLDER FOLDER…, each with the programs of one minor version, oldest first.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROGRAMS = ['kubelet', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'];

/** Every call has `--help` or `--version`, and no network, so no program starts to serve. */
function ask(folder, program, ...args) {
  const { stdout, stderr, error } = spawnSync('unshare', ['--net', join(folder, program), ...args], {
    encoding: 'utf8',
  });
  if (error || stderr.startsWith('unshare:')) throw error ?? new Error(stderr);
  return stdout + stderr;
}

const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);

/** What `--help` shows. That leaves out deprecated flags, and feature gates that are stable or deprecated. */
function documentedBy(folder) {
  const help = Object.fromEntries(PROGRAMS.map((program) => [program, ask(folder, program, '--help')]));
  const apiServer = help['kube-apiserver'];
  const [plugins = ''] = matches(
    apiServer,
    /--enable-admission-plugins .*list of admission plugins: ([^.]+)/g,
  );
  return {
    ...Object.fromEntries(PROGRAMS.map((name) => [name, matches(help[name], /^ +(?:-\w, )?--([-\w]+)/gm)])),
    gates: matches(apiServer, /(\w+)=true\|false \((?:ALPHA|BETA)/g),
    plugins: plugins.split(', '),
  };
}

function askGate(folder, name, value) {
  return ask(folder, 'kube-apiserver', `--feature-gates=${name}=${value}`, '--version');
}

/** Which of the `candidates` these programs refuse. A locked gate is listed with the value that is refused. */
function refusedBy(folder, candidates, documented) {
  const hidden = (kind) => [...new Set(candidates[kind])].filter((name) => !documented[kind].includes(name));
  const refused = { gates: [], locked: [], plugins: hidden('plugins') };
  for (const program of PROGRAMS) {
    const isUnknown = (flag) => ask(folder, program, `--${flag}=0`, '--version').includes('unknown flag');
    refused[program] = hidden(program).filter(isUnknown);
  }
  for (const name of hidden('gates')) {
    const whenOff = askGate(folder, name, false);
    if (whenOff.includes('unrecognized feature gate')) refused.gates.push(name);
    else if (whenOff.includes('is locked')) refused.locked.push(`${name}=false`);
    else if (askGate(folder, name, true).includes('is locked')) refused.locked.push(`${name}=true`);
  }
  return refused;
}

/** For each folder but the first, what it is the first to refuse. `known` adds names that no `--help` shows. */
export function survey(folders, known = {}) {
  let [candidates, locked] = [known, []];
  const rows = folders.map((folder) => {
    const documented = documentedBy(folder);
    const refused = refusedBy(folder, candidates, documented);
    const accepted = (kind) => (candidates[kind] ?? []).filter((name) => !refused[kind].includes(name));
    candidates = Object.fromEntries(
      Object.entries(documented).map(([kind, names]) => [kind, [...names, ...accepted(kind)]]),
    );
    const row = { ...refused, locked: refused.locked.filter((setting) => !locked.includes(setting)) };
    locked = refused.locked;
    const filled = Object.entries(row).filter(([, names]) => names.length > 0);
    return Object.fromEntries(filled.map(([kind, names]) => [kind, names.map(String).toSorted()]));
  });
  return rows.slice(1);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folders = process.argv.slice(2);
  const rows = survey(folders).map((row, index) => [folders[index + 1], row]);
  console.log(JSON.stringify(Object.fromEntries(rows), undefined, 2));
}
