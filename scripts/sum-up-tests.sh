#!/usr/bin/env bash
# Runs a verbose go test, and says again at the end what was skipped and what went wrong.
set -o pipefail
log=$(mktemp)
trap 'rm -f "$log"' EXIT
"$@" 2>&1 | tee "$log"
status=$?
if grep -q -- '--- SKIP' "$log"; then
    echo "Skipped tests, by reason:"
    # A test's last message is its reason.
    awk '/^=== (RUN|CONT|NAME)/ { test = $3 }
        sub(/^ +[a-z0-9_]+\.go:[0-9]+: /, "") { reason[test] = $0 }
        $2 == "SKIP:" { print reason[$3] }' "$log" | sort | uniq -c | sort -rn
fi
if [ "$status" != 0 ]; then
    echo "Without the tests that passed:"
    grep -vE '^(=== | *--- (PASS|SKIP)|PASS$|ok |\? )' "$log"
fi
exit "$status"
