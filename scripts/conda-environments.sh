#!/usr/bin/env bash
# Installs newer HDF5 and MPI releases from conda-forge, one environment in each folder of DIR.
# Usage: conda-environments.sh DIR
set -euo pipefail
root=${1:?usage: conda-environments.sh DIR}

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH: install it from https://mamba.readthedocs.io" >&2
    exit 1
fi

environment() {
    local prefix=$root/$1
    shift
    [ -e "$prefix/bin/mpirun" ] || [ -e "$prefix/bin/python" ] && return
    echo "Installing $* in $prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

environment openmpi5-hdf5-1.14 'openmpi=5' 'hdf5=1.14=mpi_openmpi*'
environment openmpi5-hdf5-2 'openmpi=5' 'hdf5=2=mpi_openmpi*'
environment mpich4-hdf5-1.14 'mpich=4.3' 'hdf5=1.14=mpi_mpich*'
environment mpich5-hdf5-2 'mpich=5' 'hdf5=2=mpi_mpich*'
environment mvapich4-hdf5-1.14 'mvapich=4' 'hdf5=1.14=mpi_mvapich*'
# Intel's runs the programs that are built for MPICH.
environment intel-mpi 'impi_rt=2021'
# ADIOS2 has moved the fields of its variables, and changed the names of its functions, between these releases.
environment adios2-2.8 'adios2=2.8=mpi_mpich*'
environment adios2-2.10 'adios2=2.10=mpi_openmpi*' mpi4py
environment adios2-2.12 'adios2=2.12=mpi_mpich*' mpi4py

# The cures are tried on HDF5 2 in all languages. Fortran's modules need the compiler that made them.
environment bindings 'hdf5=2=mpi_mpich*' h5py 'netcdf4=*=mpi_mpich*' 'netcdf-fortran=*=mpi_mpich*' \
    mpi4py gfortran

# Each Python lays out its frames in another way. The last one also has the bindings, on HDF5 2.
for version in 3.10 3.11 3.12 3.13; do
    environment "python-$version" "python=$version"
done
environment python-3.14 python=3.14 hdf5=2 h5py
