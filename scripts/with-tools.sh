#!/usr/bin/env bash
# Runs a check if its tools are installed. Otherwise it says so, which is a failure only in CI.
# Usage: with-tools.sh TOOL... -- COMMAND...
set -euo pipefail
while [ "$1" != -- ]; do
    if ! command -v "$1" >/dev/null; then
        echo "Skipped a check, as $1 is not installed."
        [ "${CI:-}" != true ]
        exit
    fi
    shift
done
exec "${@:2}"
