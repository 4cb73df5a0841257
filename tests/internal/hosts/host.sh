#!/bin/sh
# Turns new network, UTS and mount namespaces into a host, and holds them until stdin ends.
# Usage: host.sh NAME CONFIGURATION_FOLDER [SHARED_FOLDER...]
set -eu
configuration=$2
hostname "$1"
ip link set lo up
shift

# The host gets a /tmp of its own, in which only the shared folders show.
mount --rbind /tmp /mnt
for private in /tmp /run /dev/shm; do mount -t tmpfs tmpfs "$private"; done
for shared; do
    case $shared in /tmp/*) mkdir -p "$shared" && mount --bind "/mnt${shared#/tmp}" "$shared" ;; esac
done
umount --lazy /mnt

mkdir /run/sshd
mount --bind "$configuration/hosts" /etc/hosts
mount --bind "$configuration/ssh_config" /etc/ssh/ssh_config
mount --bind /dev/null /etc/resolv.conf
echo ready
exec cat
