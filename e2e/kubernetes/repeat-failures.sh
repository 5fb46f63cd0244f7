#!/usr/bin/env bash
# repeat-failures.sh COMMAND... runs the suite. If it fails, each failed test's own error comes again at the
# very end, after the diagnostics, since a CI system may keep only the end of the output.
set -uo pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
# If an interrupt ended tee, the cluster's teardown would die of a broken pipe.
"$@" 2>&1 | tee --ignore-interrupts "$log"
status=$?
((status == 0)) || awk '
  function keep(line) {
    gsub(/[ \t]+/, " ", line)
    if (++lines[test] <= 14) errors[test] = errors[test] "   " substr(line, 1, 400) "\n"
  }
  /^=== (RUN|CONT|NAME) / { test = $3; sub(/\/.*/, "", test) }
  /^panic: / { failed[++failures] = test = "a panic"; keep(" " $0) }
  /^--- FAIL: / && !seen[$3]++ { failed[++failures] = $3 }
  !/^        / || /^ +\tTest: / { inside = 0 }
  /^ +\t(Error Trace|Messages):|: gave up waiting for / { inside = 1 }
  inside { keep($0) }
  END { for (i = 1; i <= failures; i++) printf "FAILED: %s\n%s", failed[i], errors[failed[i]] }
' "$log"
exit "$status"
