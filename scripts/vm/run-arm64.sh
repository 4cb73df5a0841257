#!/usr/bin/env bash
# Runs a script as an ordinary user on an emulated arm64 machine with Debian's kernel and C library. The script starts in
# a copy of the working folder, which is copied back afterwards, but for its bin.
# Usage: run-arm64.sh DIR SCRIPT    where DIR keeps the packages
set -euo pipefail
packages=${1:?usage: run-arm64.sh DIR SCRIPT} script=$2
"$(dirname "$0")/../unpack-debian.sh" bookworm arm64 "$packages" \
    'linux-image-6\.1\.[0-9.-]+-cloud-arm64' busybox-static libc6 'libstdc\+\+6' libgcc-s1

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{bin,etc,lib,usr/lib,proc,sys,dev}
cp "$packages/bin/busybox" "$work/root/bin"
cp -a "$packages"/lib/{aarch64-linux-gnu,ld-linux-aarch64.so.1} "$work/root/lib"
cp -a "$packages"/usr/lib/aarch64-linux-gnu/libstdc++* "$work/root/lib"
mkdir -p "$work/root$PWD"
cp -a . "$work/root$PWD"
echo "nobody:x:65534:65534::/:/bin/sh" >"$work/root/etc/passwd"
echo "cd ${PWD@Q}; $script" >"$work/root/script"
cat >"$work/root/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
chmod a+rx / && chown -R nobody ${PWD@Q}
su nobody -c 'sh /script' </dev/null
rm -rf ${PWD@Q}/bin
echo BEGIN-FILES; tar -C ${PWD@Q} -cz . | base64; echo END-FILES
poweroff -f
END
chmod +x "$work/root/init"
(cd "$work/root" && find . | busybox cpio -o -H newc >"$work/initrd")

qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on -smp 2 -m 1G -nodefaults -nic none -display none -serial stdio -no-reboot \
    -kernel "$packages"/boot/vmlinuz-* -initrd "$work/initrd" -append 'console=ttyAMA0 loglevel=3 panic=-1' </dev/null |
    tr -d '\r' >"$work/console"
sed '/^BEGIN-FILES/,$d' "$work/console" >&2
sed '0,/^BEGIN-FILES/d; /^END-FILES/,$d' "$work/console" | base64 --decode | tar -xz --no-same-owner
