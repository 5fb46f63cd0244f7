#!/usr/bin/env bash
# Usage: fuzz.sh SECONDS [TARGET...]
# Runs libFuzzer on each target for that long, after a control whose planted bug it must find.
# The corpus grows from run to run, in the build directory.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly seconds=${1:?give the seconds per target}
shift
readonly build=${CARGO_TARGET_DIR:-$PWD/target}
readonly work=$build/fuzz fuzzer=$build/release/pingpong-fuzz

CARGO_INCREMENTAL=0 cargo build --locked --manifest-path e2e/fuzz/engine/Cargo.toml --target-dir "$work/engine"
LIBFUZZER_DIRECTORY=$(find "$work/engine" -name libfuzzer.a -printf '%T@ %h\n' | sort -n | tail -1 | cut -d ' ' -f 2-)
LIBFUZZER_DIRECTORY=$LIBFUZZER_DIRECTORY RUSTC_WORKSPACE_WRAPPER=$PWD/e2e/fuzz/instrument.sh \
  cargo build --release --locked --workspace --features pingpong-fuzz/libfuzzer --bin pingpong-fuzz

fuzz() {
  local target=$1
  shift
  mkdir -p "$work/corpus/$target"
  PINGPONG_FUZZ_TARGET=$target PINGPONG_FUZZ_CORPUS=$work/corpus/$target "$fuzzer" "$@" -timeout=60 \
    -print_final_stats=1 "-artifact_prefix=$work/$target-" "$work/corpus/$target" >"$work/$target.log" 2>&1
}

rm -rf "$work/corpus/control"
if fuzz control -seed=1 -runs=20000000 -max_len=5 || ! grep -q 'the planted bug' "$work/control.log"; then
  echo "The fuzzer did not find the planted bug; see $work/control.log" >&2
  exit 1
fi
echo "control: the planted bug was found"

targets=("$@")
((${#targets[@]})) || mapfile -t targets < <("$fuzzer" 2>/dev/null)
((${#targets[@]})) || { echo "$fuzzer listed no targets" >&2; exit 1; }

try() {
  local target=$1
  if ! fuzz "$target" "-max_total_time=$seconds"; then
    tail -n 40 "$work/$target.log" >&2
    echo "$target failed. To repeat it: PINGPONG_FUZZ_TARGET=$target $fuzzer $work/$target-*" >&2
    return 1
  fi
  awk -v target="$target" '$2 == "DONE" { print target ": " substr($1, 2) " inputs, " $4 " edges" }' "$work/$target.log"
}

# libFuzzer uses one core.
export seconds work fuzzer
export -f fuzz try
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -I {} bash -c 'try "$1"' _ {}
