#!/usr/bin/env bash
# Runs golangci-lint, whose standard linters include those of go vet, on each named module.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
PATH=$(e2e/tools/install.sh golangci-lint):$PATH

# golangci-lint caches findings by content, but with their paths, and then looks there for the nolint
# comments. In a shared cache, a checkout that is gone would fail this one.
GOLANGCI_LINT_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/pingpong/golangci-lint/$(pwd -P | cksum | cut -d' ' -f1)
export GOLANGCI_LINT_CACHE

for module; do
  echo "golangci-lint: $module"
  (cd "$module" && golangci-lint run --allow-serial-runners)
done
