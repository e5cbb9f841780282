import type { Command, SyntaxNode } from 'unbash';
import { baseName } from './interpreter.ts';
import { type Likeness, OwnPath } from './own-path.ts';
import type { Script } from './syntax.ts';
import { programOf, setOf, SHELLS, walk, WRAPPERS, wordsOf } from './tree.ts';

const READERS = setOf(`
  awk base64 cat cksum cmp cp cut dd diff egrep fgrep gawk grep gzip head install less mawk md5sum more nl od
  perl python python3 rg ruby sed sha1sum sha256sum sha512sum shasum sort strings tac tail tar unzip wc`);

/** These take a path as a name, or run the file, which minifying does not change. */
const NAME_USERS = setOf(`
  . : [ basename cd chmod chown declare dirname echo export expr false getopt hash ln local logger ls mktemp pgrep
  pidof printf pushd readlink readonly realpath rm set source test touch true type typeset which`);

const MENTION = /\$\{?0|BASH_SOURCE|BASH_ARGV0|fd\/255/;

/** The offset of a command that may read the script's own text. When in doubt, it does. */
export function findSelfRead({ text, tree }: Script): number | undefined {
  if (!MENTION.test(text)) return undefined;
  const own = new OwnPath({ text, tree });
  if (own.isLost) return 0;
  let found: number | undefined;
  let statement = 0;
  const visit = (node: SyntaxNode) => {
    if (found !== undefined) return false;
    // Offsets inside backquotes are not the script's, so never go back.
    if (node.type === 'Statement') statement = Math.max(statement, node.pos);
    if (reads(node, own)) found = statement;
    return !('text' in node) || own.isMentionedIn(node.text);
  };
  for (const command of tree.commands) if (own.mayBeIn(command)) walk(command, visit);
  return found;
}

function reads(node: SyntaxNode, own: OwnPath): boolean {
  if (node.type === 'Redirect') {
    return ['<', '<>'].includes(node.operator) && own.likeness(node.target) !== undefined;
  }
  if (node.type === 'Pipeline') return feedsPathToReader(node.commands, own);
  if (node.type !== 'Command') return false;
  const mentions = wordsOf(node).filter((word) => own.isMentionedIn(word.text));
  return mentions.length > 0 && (readsArgument(node, own.ofWords(mentions), own) || readsInString(node));
}

function readsArgument(command: Command, likeness: Likeness, own: OwnPath): boolean {
  const program = programOf(command);
  if (!likeness || own.isFunction(program)) return false;
  if (WRAPPERS.has(program)) return wordsOf(command).some((word) => READERS.has(baseName(word.value)));
  if (likeness === 'name') return READERS.has(program);
  return !NAME_USERS.has(program) && !SHELLS.has(program) && own.likeness(command.name) === undefined;
}

const namesReader = (text: string) => text.split(/[^\w-]+/).some((name) => READERS.has(name));

/** `eval "sed 1d $0"`, `sh -c 'cat "$1"' - "$0"`. */
function readsInString(command: Command): boolean {
  const program = programOf(command);
  const words = wordsOf(command);
  if (['eval', 'trap', 'alias'].includes(program)) return words.some((word) => namesReader(word.value));
  const runsString = SHELLS.has(program) || WRAPPERS.has(program) || program === 'su';
  return (
    runsString && words.some(({ text }, i) => /^-\w*c$/.test(text) && namesReader(words[i + 1]?.value ?? ''))
  );
}

/** `echo "$0" | xargs cat`. */
function feedsPathToReader(stages: readonly SyntaxNode[], own: OwnPath): boolean {
  const commands = stages.filter((stage) => stage.type === 'Command');
  const xargs = commands.find((command) => programOf(command) === 'xargs');
  if (!xargs || !wordsOf(xargs).some((word) => READERS.has(word.value))) return false;
  return commands.some((command) => wordsOf(command).some((word) => own.likeness(word) === 'path'));
}
