// Google's guest agent: google_metadata_script_runner, and gce_metadata_script_runner after it.
import { positionAt } from '../../core/position.ts';
import { isShellShebang, shebangOf } from '../../shell/interpreter.ts';
import { asExecuted, languageOf } from '../language.ts';
import type { MetadataValue } from '../value.ts';
import { type Format, formatOf } from './formats.ts';
import { type Objection, withinValue } from './objection.ts';
import { checkShebang } from './shebang.ts';

export const FENCED: Objection = {
  code: 'markdown-fence',
  problem: 'starts with a Markdown fence',
  remedy: 'Delete the ``` lines.',
};

/** `startup-script` and `shutdown-script`: executed, and read by bash if they name no interpreter. */
export function checkLinuxScript(value: MetadataValue): Objection[] {
  const { script, skippedLines } = asExecuted(value);
  if (script.startsWith('#!')) return withinValue(checkShebang(script), skippedLines + 1);

  const format = formatOf(script) ?? windowsFormatByName(value);
  if (format) return [misplaced(format, value.key, 'bash')];
  if (/^(gs|https?):\/\/\S+\s*$/.test(script)) {
    return [
      {
        code: 'wrong-key',
        problem: 'is a URL, which bash cannot run',
        remedy: `Use the key ${value.key}-url.`,
      },
    ];
  }
  const late = checkLateShebang(value.text);
  if (late.length > 0 || languageOf(value) !== 'script') return late;
  const problem = 'has no #! line, so bash will run it, whatever its file is called';
  return [{ code: 'bad-shebang', problem, remedy: 'Name its interpreter in a #! line.' }];
}

/** Below a comment, a `#!` line is one more comment. That matters unless it names a shell and no option. */
function checkLateShebang(text: string): Objection[] {
  const offset = text.search(/^[ \t]*(#! *\/|[^#\s])/m);
  const rest = offset < 0 ? '' : text.slice(offset).trimStart();
  const words = shebangOf(rest);
  if (!words || (isShellShebang(rest) && !/(^|\s)-/.test(words.join(' ')))) return [];
  const problem = 'has a #! line below a comment, where it has no effect';
  return [
    { code: 'bad-shebang', problem, remedy: 'Make it the first line.', line: positionAt(text, offset).line },
  ];
}

/** The key's ending alone decides between PowerShell and cmd.exe. */
export function checkWindowsScript(value: MetadataValue): Objection[] {
  const isPowerShell = value.key.endsWith('-ps1');
  if (/^\s*<(powershell|script)>/i.test(value.text)) {
    const problem = "is wrapped in Amazon EC2's tags, which Compute Engine does not take off";
    return [{ code: 'wrong-key', problem, remedy: 'Delete the tags.' }];
  }
  const format = formatOf(value.text) ?? windowsFormatByName(value);
  if (!format || format === (isPowerShell ? 'a PowerShell script' : 'a batch file')) return [];
  return [misplaced(format, value.key, isPowerShell ? 'PowerShell' : 'cmd.exe')];
}

function windowsFormatByName({ file = '' }: MetadataValue): Format | undefined {
  if (/\.ps1(\.liquid)?$/i.test(file)) return 'a PowerShell script';
  return /\.(cmd|bat)(\.liquid)?$/i.test(file) ? 'a batch file' : undefined;
}

function misplaced(format: Format, key: string, interpreter: string): Objection {
  if (format === 'Markdown') return FENCED;
  const linux = key.includes('shutdown') ? 'shutdown-script' : 'startup-script';
  const windows = key.startsWith('sysprep') ? 'sysprep-specialize-script' : `windows-${linux}`;
  const keys: Partial<Record<Format, string>> = {
    'a Linux script': linux,
    'a PowerShell script': `${windows}-ps1`,
    'a batch file': `${windows}-cmd`,
  };
  const right = keys[format] ?? 'user-data';
  const problem = `is ${format}, which belongs under ${right}: here, ${interpreter} will run it`;
  return {
    code: 'wrong-key',
    problem,
    remedy: `Change the key. To lint a file under it, write ${right}=FILE.`,
  };
}

export function checkScriptUrl({ key, text }: MetadataValue): Objection[] {
  const url = text.trim();
  if (!/^(gs:\/\/[a-z\d][-_.a-z\d]*\/.+|[hH][tT][tT][pP][sS]?:\/\/[^\s/].*)$/.test(url)) {
    const remedy = 'Give gs://BUCKET/OBJECT, or an http or https URL.';
    return [{ code: 'bad-script-url', problem: 'is not a URL that the guest agent can download', remedy }];
  }
  if (!/^(windows|sysprep)-/.test(key) || /^[^?#]*\.(ps1|cmd|bat|exe)([?#]|$)/.test(url)) return [];
  const remedy = "End the URL's path in .ps1, .cmd, .bat or .exe, in lower case.";
  return [{ code: 'bad-script-url', problem: 'names a file that Windows will not know how to run', remedy }];
}
