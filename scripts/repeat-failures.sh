#!/usr/bin/env bash
# Runs a verbose go test. If it fails, says again at the end what went wrong, without the thousands of other lines.
set -o pipefail
log=$(mktemp)
trap 'rm -f "$log"' EXIT
"$@" 2>&1 | tee "$log" && exit
status=$?
echo "Without the tests that passed:"
grep -vE '^(=== | *--- (PASS|SKIP)|PASS$|ok |\? )' "$log"
exit "$status"
