#!/usr/bin/env bash
# Unpacks the current Debian kernel of a series into DIR, for run.sh. Nothing is installed.
# Usage: fetch-kernel.sh SERIES DIR    as in: fetch-kernel.sh 6.1 build/kernels/6.1
set -euo pipefail
series=${1:?usage: fetch-kernel.sh SERIES DIR} dir=${2:?usage: fetch-kernel.sh SERIES DIR}
[ -e "$dir/vmlinuz" ] && exit 0

# Each update has a package name of its own, and the mirrors drop the old ones.
download() {
    local package
    package=$(apt-cache pkgnames "linux-image-$series." | grep -E -- '-cloud-[a-z0-9]+$' | sort --version-sort | tail -n 1) &&
        (cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "$package")
}

mkdir -p "$dir/modules"
work=$(mktemp -d "$dir/download.XXXXXX")
trap 'rm -rf "$work"' EXIT
if ! download; then
    "$(dirname "$0")/../as-root.sh" apt-get -qq update
    download || {
        echo "apt offers no cloud kernel of the series $series: use Debian 12 with its security updates" >&2
        exit 1
    }
fi
dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" --wildcards './boot/vmlinuz-*' '*/virtio/*' '*/fuse/*'
find "$work" -name '*.ko*' -exec mv -t "$dir/modules" {} +
mv "$work"/boot/vmlinuz-* "$dir/vmlinuz"
