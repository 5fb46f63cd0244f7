#!/usr/bin/env bash
# Takes every figure of docs/design/performance.md, and prints a line of JSON for each run. It needs a
# quiet machine with 16 GB of free memory, and about an hour.
#
#   e2e/bench/measure.sh PLAIN AVX2 TRACE
#
# PLAIN is pingpong-bench as it is released, AVX2 is pingpong-bench-peers built with AVX2, and TRACE the
# CollegeMsg data set.
set -euo pipefail

if (($# != 3)) || [[ ! -r $3 ]]; then
  echo "usage: $0 PLAIN AVX2 TRACE" >&2
  exit 2
fi
readonly plain=$1 avx2=$2 trace=$3
root=$(cd "$(dirname "$0")/../.." && pwd)

record() { # NAME COMMAND...
  local result
  echo "=== ${*:2}" >&2
  result=$("${@:2}" | grep '^{')
  echo "{\"benchmark\":\"$1\",${result#\{}"
}

# Runs differ, most of all where the machine is shared.
for _ in 1 2 3 4 5; do
  record round "$plain" round --json --clients 20000 --seconds 20
done
for _ in 1 2; do
  record round "$plain" round --json --clients 20000 --seconds 64 --full-lap
  record round "$plain" round --json --clients 2000 --seconds 32 --files --cells 512000
  record capacity "$plain" capacity --json --memory-mib 1024 --no-files
  record capacity "$plain" capacity --json --memory-mib 1024
done
record scale "$plain" scale --json
for records in 16384 131072 1048576; do
  record sort "$avx2" sort --records "$records"
done
for cells in 100000 1000000 10000000; do
  # A virtual machine's host is slow to take back the last run's pages, and until it has they are cheap.
  sleep 60
  record store "$avx2" store --cells "$cells"
done
for clients in 10000 10000 4000; do
  record proxies "$root/e2e/bench/proxies.sh" "$plain" --json --clients "$clients"
done
record replay "$plain" replay --json "$trace"
record dialing "$plain" dialing --json "$trace"
