#!/usr/bin/env bash
# Unpacks dist/ outside the checkout, uses each part with that binary, and renders the charts.
set -euo pipefail
demo=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
dist=$root/dist
tools=$("$(dirname "$0")/tools/install.sh" helm)
elsewhere=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$elsewhere"' EXIT
export no_proxy=127.0.0.1 PINGPONG_HOME=$elsewhere/home PINGPONG_NOTIFY=off

start() { # LOG ARGUMENT...
  ./pingpong "${@:2}" >"$1" 2>&1 &
  started+=($!)
}

await() { # LOG PATTERN: prints the first match
  for _ in {1..600}; do
    if grep -s -m 1 -o -E "$2" "$1"; then return; fi
    sleep 0.1
  done
  echo "$1 never said $2: $(<"$1")" >&2
  return 1
}

serves() { # ORIGIN FOLDER FILE...
  for file in "${@:3}"; do curl -fsS "$1/$file" | cmp - "$root/$2/$file"; done
}

(cd "$dist" && sha256sum --check --quiet SHA256SUMS)
cd "$elsewhere"
tar -xzf "$dist"/*.tar.gz --strip-components 1
"$demo" "$elsewhere/pingpong" >/dev/null

start serve.log serve --dir server --listen 127.0.0.1:0
await serve.log Ready >/dev/null
./pingpong init --profile server/profile.json --sign-up-token "$(<server/sign-up-tokens)" --unencrypted 2>/dev/null
start drop.log drop dev --dir drop
article=$(await drop.log 'http://[0-9.:]+')
serves "$(curl -fsS "$article" | grep -o -E 'http://[0-9.:]+')" services/drop/widget/dist {embed,frame,worker}.js frame.{css,html}
./pingpong drop open tips --servers drop/servers.json --as Ada >card.json 2>/dev/null
start web.log web --no-open
serves "$(await web.log 'http://[0-9.:]+')" services/web/page/dist app.{js,css} icon.svg

start relay.log relay dev --dir office --members 2 --guards 1
await relay.log Ready >/dev/null
for member in 0 1; do start "member-$member.log" relay join --member "office/member-$member.json"; done
await member-1.log 'crowd of 2' >/dev/null
./pingpong relay post --member office/member-1.json "from the archive" 2>/dev/null
await member-0.log 'from the archive' >/dev/null

"$tools/helm" template "$dist"/pingpong-operator-*.tgz >/dev/null
"$tools/helm" template "$dist"/pingpong-[0-9]*.tgz --set environment=development,platform=Simulated >/dev/null
"$tools/helm" template "$dist"/pingpong-drop-*.tgz --set side=A >/dev/null
"$tools/helm" template "$dist"/pingpong-relay-*.tgz --set role=Guard >/dev/null
echo "the archive holds a conversation, serves its pages and relays a post, and the charts render"
