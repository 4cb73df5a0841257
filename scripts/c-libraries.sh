#!/usr/bin/env bash
# Unpacks older and newer releases of glibc, one in each folder of DIR, whose "root" a program can be built against.
# Usage: c-libraries.sh DIR
set -euo pipefail
dir=${1:?usage: c-libraries.sh DIR}

for version in 2.17 2.28 2.34 2.39; do
    [ -e "$dir/glibc-$version/root" ] && continue
    micromamba create --quiet --yes --prefix "$dir/glibc-$version" --override-channels --channel conda-forge "sysroot_linux-64=$version" libgcc
    ln -s x86_64-conda-linux-gnu/sysroot "$dir/glibc-$version/root"
done
for release in trixie sid; do
    root=$dir/glibc-$release/root
    "$(dirname "$0")/unpack-debian.sh" "$release" amd64 "$root" libc6 libc6-dev linux-libc-dev
    for folder in lib lib64; do ln -sfn "usr/$folder" "$root/$folder"; done
done
