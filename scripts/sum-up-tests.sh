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
    # Several suites run at once, so make test prints this file once more when all have ended.
    mkdir -p build
    {
        echo "What failed in: $*"
        # A test's messages come before its verdict.
        awk '/^=== (RUN|CONT|NAME|PAUSE)/ { test = $3; next }
            $1 == "---" { if ($2 == "FAIL:") printf "%s\n%s", $0, said[$3]; test = ""; next }
            test != "" { said[test] = said[test] $0 "\n" }
            /^(panic:|fatal error:)/ { test = ""; print }
            test == "" && !/^(PASS$|ok |\? )/' "$log" | cut -c -1000 | head -n 200
    } | tee -a build/failures.txt
fi
exit "$status"
