// Usage: node scripts/oracle/run.js [--most N] [FOLDER…]
// Minifies every shell script under the folders (default: this host's own), and has bash compare the parses.
import { parseArgs } from 'node:util';
import { HOST_FOLDERS, scriptsIn } from './find.js';
import { minify } from './minifier.js';
import { bashAccepts, difference, hasOracle } from './oracle.js';

const { values, positionals } = parseArgs({ options: { most: { type: 'string' } }, allowPositionals: true });

if (!hasOracle()) {
  console.error('The oracle needs bash 5.2 or later on PATH.');
  process.exit(1);
}

function judge(text) {
  try {
    const { text: minified, note } = minify(text);
    const ratio = Buffer.byteLength(minified) / Buffer.byteLength(text);
    if (note?.code === 'kept-unverified') return { ratio, fault: 'failed its own check' };
    const view = difference(text, minified);
    return { ratio, note: note?.code, fault: view && `differs in its ${view}` };
  } catch (error) {
    return { ratio: 1, fault: `was refused: ${error.message}` };
  }
}

const report = { compared: 0, rejectedByBash: 0, medianPercent: 0, notes: {}, faults: [] };
const ratios = [];
for (const { path, text } of scriptsIn(positionals.length > 0 ? positionals : HOST_FOLDERS)) {
  if (report.compared >= Number(values.most ?? Infinity)) break;
  if (!text || !bashAccepts(text)) {
    report.rejectedByBash++;
    continue;
  }
  const { ratio, note, fault } = judge(text);
  report.compared = ratios.push(ratio);
  if (note) report.notes[note] = (report.notes[note] ?? 0) + 1;
  if (fault) report.faults.push(`${path} ${fault}`);
}
report.medianPercent = Math.round(100 * ratios.sort((a, b) => a - b)[ratios.length >> 1]);

console.log(JSON.stringify(report, undefined, 2));
process.exitCode = report.faults.length > 0 || report.compared === 0 ? 1 : 0;
