// Prints docs/upgrade.svg: the screen of a real run in the sandbox, as tmux shows it. Needs tmux.
import { fileURLToPath } from 'node:url';
import { $, retry, tmpdir } from 'zx';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const COMMAND = 'cluster/gce/upgrade.sh -N v1.5.0';
const COLUMNS = 100;
const CELL = { width: 8.4, height: 18 };
const COLOURS = { 1: '#ffffff', 2: '#8b949e', 31: '#ff7b72', 32: '#7ee787', 33: '#e3b341', 36: '#79c0ff' };

async function screenInMidRoll() {
  const socket = `${tmpdir()}/tmux`;
  const tmux = (...args) => $({ cwd: ROOT, quiet: true })`tmux -u -S ${socket} ${args}`;
  const run = `METADATA_SERVER_DETECTION=none node dist/kuberoll.js sandbox --scenario examples/2016.yaml -- ${COMMAND}`;
  await tmux('new-session', '-d', '-x', COLUMNS, '-y', 60, run);
  try {
    return await retry(1200, 50, async () => {
      const { stdout } = await tmux('capture-pane', '-p', '-e');
      if (!/recreating\n.*2 of 3 machines/.test(stdout))
        throw new Error('The roll never reached its last node.');
      return stdout.trimEnd();
    });
  } finally {
    await tmux('kill-server');
  }
}

const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

function toSvgLine(line, row) {
  const spans = line.split('\u001B[').map((part, i) => {
    const [, code, text] = i === 0 ? ['', '', part] : /^([\d;]*)m(.*)$/.exec(part);
    return COLOURS[code] ? `<tspan fill="${COLOURS[code]}">${escaped(text)}</tspan>` : escaped(text);
  });
  return `<text x="16" y="${28 + row * CELL.height}" xml:space="preserve">${spans.join('')}</text>`;
}

const lines = [`\u001B[32m$\u001B[1m ${COMMAND}`, ...(await screenInMidRoll()).split('\n')];
const size = `width="${COLUMNS * CELL.width + 32}" height="${lines.length * CELL.height + 28}"`;
console.log(`<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="14" fill="#c9d1d9">
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
${lines.map(toSvgLine).join('\n')}
</svg>`);
