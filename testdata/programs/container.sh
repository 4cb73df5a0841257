#!/bin/sh -e
# Runs a command in a container that is made by hand, as a rootless runtime does it.
# Usage: unshare --user --map-root-user --mount --pid --fork container.sh KIND IMAGE COMMAND...
# KIND is how the squashfs IMAGE is mounted: fuse, fuse-for-all (with allow_other), or overlay (over FUSE).
# The container also sees the working folder and /dev, and the folder $SHARED if that is set.
kind=$1 image=$2
shift 2
mount -t tmpfs none scratch
mkdir scratch/lower scratch/root scratch/upper scratch/work
case $kind in
fuse) squashfuse "$image" scratch/root ;;
fuse-for-all) squashfuse -o allow_other "$image" scratch/root ;;
overlay)
    squashfuse -o allow_other "$image" scratch/lower
    mount -t overlay -o lowerdir=scratch/lower,upperdir=scratch/upper,workdir=scratch/work,userxattr none scratch/root
    ;;
esac
mount -t proc none scratch/root/proc
mount --rbind /dev scratch/root/dev
mount --bind . scratch/root/work
mount --bind "${SHARED:-.}" scratch/root/shared
# The shell stays as the namespace's first process, whose end also ends squashfuse.
unshare --root=scratch/root --wd=/work "$@"
exit
