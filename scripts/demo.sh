#!/usr/bin/env bash
# Traces a parallel HDF5 checkpoint and restart on four ranks, and prints its reports.
set -euo pipefail
cd "$(dirname "$0")/../build"
rm -rf demo
mkdir demo
cd demo

launch=(mpirun.openmpi --oversubscribe -n 4)
if [ "$(id -u)" = 0 ]; then
    # Under `sudo make demo` the job would run as a user who cannot write this folder.
    unset SUDO_UID SUDO_GID SUDO_USER
    launch+=(--allow-run-as-root)
fi

show() {
    printf '\n$ %s\n' "$*"
    "$@" 2>&1
}

show mpicc.openmpi -g -o checkpoint ../../testdata/cases/checkpoint.c -I/usr/include/hdf5/openmpi -lhdf5_openmpi
show ../iotrace -o demo.iotrace -- "${launch[@]}" ./checkpoint checkpoint.h5 6 262144
show ../iotrace report --format standard demo.iotrace
printf '\nThe profile is %s\n' "$PWD/demo.iotrace"
