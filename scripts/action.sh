#!/usr/bin/env bash
# The step of action.yml. Its inputs arrive as variables, so that no input is ever read as shell.
set -eo pipefail

flags=()
[[ -z $INPUT_CONFIG ]] || flags+=("--config=$INPUT_CONFIG")
[[ -z $INPUT_LIMIT ]] || flags+=("--limit=$INPUT_LIMIT")

# add_switch NAME VALUE
add_switch() {
  case $2 in
    true) flags+=("--$1") ;;
    false | '') ;;
    *)
      echo "::error::The input $1 must be true or false."
      exit 1
      ;;
  esac
}
add_switch minify "$INPUT_MINIFY"
add_switch strict "$INPUT_STRICT"

# The bash of macOS has no `**`.
shopt -s globstar 2>/dev/null || true
files=()
while IFS=$' \t\r' read -r line; do
  if [[ -e $line ]]; then
    files+=("$line")
  else
    # A pattern that matches nothing stays as it is, and lint reports it as missing.
    IFS=
    # shellcheck disable=SC2206 # expanded as a pattern, and never split
    files+=($line)
  fi
done <<<"$INPUT_FILES"

lint() { "$(dirname "$0")/hook.sh" lint "${flags[@]}" "$@" -- "${files[@]}"; }

# The run after this one reports the same failure.
[[ -z $INPUT_SARIF_FILE ]] || lint --format=sarif >"$INPUT_SARIF_FILE" || true
lint --format=github
