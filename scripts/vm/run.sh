#!/usr/bin/env bash
# Runs a command as root under another kernel, and ends with its status. QEMU emulates the processor, so
# this works on any machine. The guest has no network, sees this machine's files, and can write only in the
# working folder, /run and /dev/shm. Sharing the files needs root.
# Usage: run.sh DIR COMMAND...    where fetch-kernel.sh has filled DIR
set -euo pipefail
kernel=${1:?usage: run.sh DIR COMMAND...}
shift

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
mkdir -p "$work/root/bin"
cp "$(command -v busybox)" "$work/root/bin"
cp -r "$kernel/modules" "$(dirname "$0")/init" "$work/root"
pwd -P >"$work/root/folder"
echo "$work/status" >"$work/root/status-file"
echo "export PATH=${PATH@Q}; cd ${PWD@Q} && ${*@Q}" >"$work/root/command"
(cd "$work/root" && find . | busybox cpio -o -H newc >"$work/initrd")

/usr/lib/qemu/virtiofsd --socket-path="$work/socket" --rlimit-nofile=0 -o source=/,cache=always,sandbox=chroot,log_level=err 2>"$work/log" &
until [ -S "$work/socket" ]; do
    kill -0 $! || { cat "$work/log" >&2; exit 1; }
    sleep 0.05
done

# The guest's clock follows its instructions, so that on a busy machine it does not drown in timer interrupts.
# It has one processor: with several host threads, QEMU 7 runs stale code after the kernel patches itself.
qemu-system-x86_64 -accel tcg -icount shift=1 -m 2G -nodefaults -nic none -display none -serial stdio -no-reboot \
    -object memory-backend-memfd,id=memory,size=2G,share=on -numa node,memdev=memory \
    -chardev socket,id=files,path="$work/socket" -device vhost-user-fs-pci,chardev=files,tag=host \
    -kernel "$kernel/vmlinuz" -initrd "$work/initrd" \
    -append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off no_timer_check rcupdate.rcu_expedited=1' </dev/null &
wait $!
if [ ! -s "$work/status" ]; then
    echo "the guest stopped before the command ended; see its messages above" >&2
    exit 1
fi
exit "$(cat "$work/status")"
