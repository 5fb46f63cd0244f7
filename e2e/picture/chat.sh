#!/usr/bin/env bash
# Has three example users talk on a local cluster, and prints alice's real screen as SVG:
#
#   e2e/picture/chat.sh bin/pingpong > docs/guide/chat.svg
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
pingpong=$(realpath "${1:?usage: $0 PATH-TO-PINGPONG}")
PATH=$("$here/../tools/install.sh" tmux):$PATH
work=$(mktemp -d)
export LC_ALL=C.UTF-8
unset NO_COLOR TMUX

terminal() { tmux -u -f /dev/null -S "$work/tmux" "$@"; }
as() { "$pingpong" --home "$work/$1" "${@:2}" 2>>"$work/log"; }
shows() { terminal capture-pane -p | grep -q -- "$1"; }
has() { as "$1" history "$2" --json | grep -qF -- "$3"; }

finish() {
  (($? == 0)) || cat "$work/log" >&2
  terminal kill-server 2>/dev/null || true
  jobs -p | xargs -r kill || true
  wait
  rm -rf "$work"
}
trap finish EXIT

await() { # COMMAND...
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && exit 1; }
    sleep 0.1
  done
}

say() { # FROM TO TEXT, in the conversation of two friends
  as "$1" send "$2" "$3"
  await has "$2" "$1" "$3"
}

say_in_group() { # MEMBER TEXT
  await as "$1" send newsroom@alice "$2"
  await has alice newsroom "$2"
}

"$pingpong" dev --dir "$work/cluster" 2>>"$work/log" &
await test -f "$work/cluster/profile.json"
as alice init --profile "$work/cluster/profile.json"
for user in bob carol dave; do
  as "$user" init --profile "$work/cluster/profile.json"
  as "$user" accept alice "$(as alice invite "$user")"
  "$pingpong" --home "$work/$user" run 2>>"$work/log" &
done
as alice group create newsroom
terminal new-session -d -x 112 -y 20 "$pingpong" --home "$work/alice" chat bob newsroom

for user in bob carol dave; do say "$user" alice "Hello, Alice."; done
for user in bob carol; do as alice group add newsroom "$user" --as "$user"; done
say alice bob "Did the documents arrive?"
say bob alice "All three. Reading them now."
say_in_group carol "Who takes the harbour story?"
say_in_group bob "I can, by Friday."
as alice send newsroom "Thanks, Bob. It's yours."
say carol alice "Lunch?"

head -c 420000 /dev/urandom >"$work/notes.pdf"
terminal send-keys "/file $work/notes.pdf" Enter
terminal send-keys "Page 4 is the one that matters"
await shows ' 4[0-9]%'
terminal capture-pane -p -e -N | python3 "$here/to_svg.py"
