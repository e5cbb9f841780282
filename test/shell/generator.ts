/** A harmless script, the same for the same seed, that is dense in what trips a minifier up. bash 3.2 runs it. */
export function generateScript(seed) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const pick = (...choices) => choices[below(choices.length)];
  const some = (make, most) => Array.from({ length: 1 + below(most) }, make);

  const blank = () => pick(' ', ' ', '   ', '\t', ' \\\n  ');
  const maybe = () => pick('', '', ' ', ' \t');
  const comment = () => pick('', '', ' # plain', " # it's (", ' #"`', ' # ends \\', ' #<<E');
  const newline = () => `${comment()}\n${pick('', '', '\n', '  # alone\n', '\t\n')}${maybe()}`;
  const end = () =>
    pick(
      newline,
      newline,
      () => `${maybe()};${maybe()}`,
      () => `;${newline()}`,
    )();
  const open = () => pick(blank, newline)();
  const join = (...parts) => parts.reduce((text, part) => text + blank() + part);

  const word = () => pick(...WORDS);
  const print = () => join("printf '<%s>'", ...some(word, 3));
  const hereDocument = () =>
    pick(
      () => `cat${maybe()}<<${maybe()}E${comment()}\n# $v \\\n  kept  \n\nE\n:`,
      () => `cat <<'E' |${comment()}\n # it's $v\nE\n  cat`,
      () => `cat <<-E &&${comment()}\n\t# tab\n\tE\n echo after`,
      () => `cat <<A; cat << -B${comment()}\n#a\nA\n#b\n-B\n:`,
    )();
  const simple = () =>
    pick(
      print,
      print,
      hereDocument,
      () => `${print()}${blank()}${pick('2>&1', '2> /dev/null', '< /dev/null', '>& 1', '3< <( : )')}`,
      () => `echo 2${blank()}>${maybe()}out${end()}cat${maybe()}<${maybe()}out`,
      () => `v=${word()}`,
      () => `a=(${maybe()}${word()}${open()}${word()}${open()})${pick('', ' v=w')}${end()}echo "\${a[@]}"`,
      () =>
        `[[ ${word()} ${pick('==', '!=', '<')} ${word()} ${pick('&&', '||')}${open()}( $v =~ ^(a|#b)$ || ! -z x ) ]]`,
      () => `(( n = n - -1 << 1 & 16#f ))`,
      () => `cat <<<${maybe()}${word()}`,
      () => pick('true', 'false', 'echo "$? $n"', seed % 4 === 0 ? 'echo $LINENO' : ':'),
    )();
  const list = (depth) => some(() => command(depth) + end(), 2).join('');
  const command = (depth) => {
    if (depth === 0) return simple();
    const body = () => list(depth - 1);
    const inner = () => command(depth - 1);
    return pick(
      simple,
      () => `${inner()}${maybe()}${pick('&&', '||')}${pick(maybe, newline)()}${inner()}`,
      () => `{${open()}${body()}}${maybe()}|${pick(maybe, newline)()}cat`,
      () => `!${blank()}( ${body()})`,
      () => `( ( ${body()}) )${pick('', ' 2>&1')}`,
      () => `{ ${body()}}${maybe()}&${open()}wait`,
      () => `if${open()}${body()}then${open()}${body()}${pick('', `else${open()}${body()}`)}fi`,
      () => `for${blank()}i in ${join(...some(word, 2))}${end()}do${open()}${body()}done`,
      () => `for (( j${depth} = 0; j${depth} < 2; j${depth}++ ))${end()}do${open()}${body()}done`,
      () => `while ${body()}false${end()}do :${end()}done`,
      () =>
        `case ${word()} in${open()}${pick('', '( ')}a${maybe()}|${maybe()}\\#*${maybe()})${open()}${body()} ;;${open()}*) ${body()}esac`,
      () =>
        `${pick(`f${depth}()`, `f${depth} ( )`, `function f${depth}`)}${open()}{${open()}${body()}}${end()}f${depth} x`,
    )();
  };
  return `${pick('#!/bin/bash\n', '#!/usr/bin/env bash\n', '# none\n')}v='a  b' n=1\n${list(3)}\n${list(2)}\n`;
}

const WORDS = [
  'a',
  '2',
  'a#b',
  '\\#',
  '""#c',
  "'# one\n\n  # two'",
  '"x  # $v\n#"',
  "$'it\\'s #'",
  '${#v}',
  '${v#a}',
  '${u:- #d}',
  '${v}{b,1}',
  '$#',
  '$(( 16#ff - -1 ))',
  '"$( echo e # in\n )"',
  '`echo f # g`',
  'h\\ ',
  'i\\\nj',
  '{x}',
  '-',
  'é🎉',
  'then',
];
