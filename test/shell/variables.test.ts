import { requiredVariables } from '../../src/shell/variables.ts';

test.each([
  ['echo $A "${B}" ${C:?} ${#D}; cat <<E\n$(echo "$F")\nE', 'A B C D F'],
  [`echo \${A:-x} \${B+x} '$C' $1 $HOME $BASH_REMATCH; cat <<'E'\n$D\nE`, ''],
  ['A=1; read -r B; for C in x; do :; done; : ${D:=1}; printf -v E x; echo $A $B $C $D $E', ''],
  ['used() { echo $A; used; }; unused() { echo $B; }; used', 'A'],
  ['if [ -n "$A" ]; then echo $B $C; else echo $C; fi', 'A C'],
  ['if [[ -n ${A:-} ]]; then echo $A $B; fi; test $C && echo $D', 'C'],
  ['f() { [ -e done ] && return; echo $A; }; f', ''],
  ['timed() { "$@"; }; f() { echo $A; }; if [[ ${BASH_SOURCE[0]} == "$0" ]]; then timed f; fi', 'A'],
])('%j needs %j', (script, names) => {
  expect(requiredVariables(script).join(' ')).toBe(names);
});
