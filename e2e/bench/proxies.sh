#!/usr/bin/env bash
# Runs `pingpong-bench proxies` with a real Envoy and the operator's own configuration for it.
#
#   e2e/bench/proxies.sh PINGPONG_BENCH [OPTION...]
set -euo pipefail

if (($# == 0)); then
  echo "usage: $0 PINGPONG_BENCH [OPTION...]" >&2
  exit 2
fi
root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$("$root/e2e/tools/install.sh" envoy):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go -C "$root/operator" build -o "$scratch" ./internal/envoy/envoytest/loopback-mesh
"$1" proxies --mesh "$scratch/loopback-mesh" "${@:2}"
