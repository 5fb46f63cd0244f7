#!/usr/bin/env bash
# Builds the SGX node twice from nothing, with the source and Cargo's home in different folders, and
# fails unless the two programs are the same bytes.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
cargo_home=${CARGO_HOME:-$HOME/.cargo}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo fetch --locked --target "$(rustc --print host-tuple)"
git ls-files -z --cached --others --exclude-standard | tar --create --null --files-from - --file "$scratch/source.tar"

folders=("$scratch/first" "$scratch/second/and deeper")
for folder in "${folders[@]}"; do
  mkdir -p "$folder/source" "$folder/cargo"
  tar --extract --touch --file "$scratch/source.tar" --directory "$folder/source"
  for shared in "$cargo_home"/{registry,config.toml}; do
    if [[ -e $shared ]]; then ln -s "$shared" "$folder/cargo"; fi
  done
  CARGO_HOME=$folder/cargo CARGO_NET_OFFLINE=true "$folder/source/images/tools/build-node.sh" "$folder/pingpong-node"
done

sha256sum "${folders[@]/%//pingpong-node}"
cmp "${folders[@]/%//pingpong-node}"
echo "The two builds of the SGX node are identical."
