#!/usr/bin/env bash
# Installs those of the packages in debian-packages.txt that are missing.
# Usage: install-packages.sh [MARK]    With a mark, only the lines that end in "# MARK". Without, all but "# long".
set -euo pipefail
scripts=$(dirname "$0")
mapfile -t wanted < <(awk -v mark="${1:-}" '/^[a-z0-9]/ && (mark == "" ? $3 != "long" : $3 == mark) { print $1 }' "$scripts/debian-packages.txt")

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. These packages or their equivalents are needed: ${wanted[*]}"
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    # A program from elsewhere will do. NodeSource's npm even conflicts with Debian's.
    command -v "$package" >/dev/null && continue
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
[ ${#missing[@]} = 0 ] && exit 0

if ! "$scripts/as-root.sh" --possible && ! { [ -t 0 ] && sudo --validate; }; then
    echo "Only root can install these Debian packages, so what needs them will not run: ${missing[*]}"
    exit 0
fi

echo "Installing missing Debian packages as root: ${missing[*]}"
apt=("$scripts/as-root.sh" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
# A CI machine is thrown away, so nothing needs to survive a power cut.
[ "${CI:-}" = true ] && apt+=(-o Dpkg::Options::=--force-unsafe-io)
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
