#!/usr/bin/env bash
# build-node.sh FILE compiles the SGX node so that its bytes, and so the enclave's measurement, depend
# only on the source and the compilers: not on the folder, the user or the caller's flags.
set -euo pipefail

output=$(realpath -m "${1:?usage: build-node.sh FILE}")
cd -P "$(dirname "${BASH_SOURCE[0]}")/../.."
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}
export CARGO_TARGET_DIR=$PWD/target/reproducible
export CARGO_INCREMENTAL=0

# Panics and C assertions name their file. The separator lets a folder's name hold spaces.
export CARGO_ENCODED_RUSTFLAGS="--remap-path-prefix=$PWD=/src"$'\x1f'"--remap-path-prefix=$CARGO_HOME=/cargo"
export CC_SHELL_ESCAPED_FLAGS=1 CFLAGS="'-ffile-prefix-map=$PWD=/src' '-ffile-prefix-map=$CARGO_HOME=/cargo'"

# Alone, so that no other package's features reach it.
cargo build --release --locked -p pingpong-node --no-default-features --features gramine
install -D "$CARGO_TARGET_DIR/release/pingpong-node" "$output"
