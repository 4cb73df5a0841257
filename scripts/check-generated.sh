#!/usr/bin/env bash
# Regenerates the BPF objects, the in-process libraries and their Go, and fails if that changes anything.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { find bpf -type f -exec sha256sum {} + | sort -k 2; }

before=$(checksums)
go generate ./bpf/...
if ! diff <(echo "$before") <(checksums); then
    echo "The generated files above were out of date. They are now regenerated: commit them." >&2
    exit 1
fi
echo "The generated files match their sources."
