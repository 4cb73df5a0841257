#!/usr/bin/env bash
# Unpacks packages of any Debian release and architecture into DIR, from this machine's mirror. Nothing is installed.
# A name may be a regular expression, of whose matches the newest is taken.
# Usage: unpack-debian.sh RELEASE ARCH DIR PACKAGE...    as in: unpack-debian.sh trixie amd64 build/libc libc6
set -euo pipefail
release=${1:?usage: unpack-debian.sh RELEASE ARCH DIR PACKAGE...} arch=$2 dir=$3
shift 3
[ -e "$dir/unpacked" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck disable=SC2016 # apt fills this in.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | head -n 1)
echo "deb [arch=$arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" >"$work/sources.list"
mkdir -p "$work/lists/partial" "$dir"
apt=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$work/lists"
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$work" -o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
apt-get "${apt[@]}" update
for name; do
    package=$(apt-cache "${apt[@]}" pkgnames | grep -xE -- "$name" | sort --version-sort | tail -n 1)
    (cd "$work" && apt-get "${apt[@]}" download "$package")
done
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$dir"; done
touch "$dir/unpacked"
