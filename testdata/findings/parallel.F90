! Faults of parallel Fortran programs that use HDF5, run as PROGRAM FAULT [cured]. CURE is code that a finding has
! printed.
!   independent:     writes small pieces without asking for collective I/O. Cured, they also go in one call.
!   metadata_writes: makes 1,000 groups.
!   metadata_reads:  every rank opens those groups for itself.
!   converting:      writes doubles into a dataset of reals, in calls that exceed the buffer for conversions.
!   sieving:         reads a sixteenth of a file through a strided view of MPI-IO.
#ifndef CURE
#define CURE
#endif
program faults
  use hdf5
  use mpi
  implicit none
  character(16) :: fault, name
  integer(hid_t) :: fapl, gapl, dxpl, file, dataset, disk, memory, group
  integer(hsize_t) :: part(2) = [2**15, 1], level
  integer :: status, rank, i, info, handle, view
  logical :: cured
  real, allocatable :: values(:)

  call get_command_argument(1, fault)
  cured = command_argument_count() > 1
  call mpi_init(status)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, status)
  call h5open_f(status)
  call h5pcreate_f(H5P_FILE_ACCESS_F, fapl, status)
  call h5pcreate_f(H5P_GROUP_ACCESS_F, gapl, status)
  call h5pcreate_f(H5P_DATASET_XFER_F, dxpl, status)
  call h5pset_fapl_mpio_f(fapl, MPI_COMM_WORLD, MPI_INFO_NULL, status)
  call mpi_info_create(info, status)
  CURE
  select case (fault)
  case ('independent')
    if (cured) part(2) = 256
    allocate (values(product(part)), source=1.0)
    call h5fcreate_f('out.h5', H5F_ACC_TRUNC_F, file, status, access_prp=fapl)
    call h5screate_simple_f(2, [2 * part(1), 256_hsize_t], disk, status)
    call h5screate_simple_f(2, part, memory, status)
    call h5dcreate_f(file, 'field', H5T_NATIVE_REAL, disk, dataset, status)
    do level = 0, 255, part(2)
      call h5sselect_hyperslab_f(disk, H5S_SELECT_SET_F, [rank * part(1), level], part, status)
      call h5dwrite_f(dataset, H5T_NATIVE_REAL, values, part, status, memory, disk, dxpl)
    end do
    call h5dclose_f(dataset, status)
  case ('converting')
    part = [2**19, 4]
    call h5pset_dxpl_mpio_f(dxpl, H5FD_MPIO_COLLECTIVE_F, status)
    call h5fcreate_f('out.h5', H5F_ACC_TRUNC_F, file, status, access_prp=fapl)
    call h5screate_simple_f(2, [2 * part(1), part(2)], disk, status)
    call h5screate_simple_f(2, part, memory, status)
    call h5dcreate_f(file, 'field', H5T_NATIVE_REAL, disk, dataset, status)
    call h5sselect_hyperslab_f(disk, H5S_SELECT_SET_F, [rank * part(1), 0_hsize_t], part, status)
    call h5dwrite_f(dataset, H5T_NATIVE_DOUBLE, spread(1d0, 1, product(part)), part, status, memory, disk, dxpl)
    call h5dclose_f(dataset, status)
  case ('sieving')
    allocate (values(2**19))
    call mpi_file_open(MPI_COMM_WORLD, 'out', MPI_MODE_CREATE + MPI_MODE_RDWR, info, handle, status)
    call mpi_file_set_size(handle, 2_MPI_OFFSET_KIND**25, status)
    call mpi_type_vector(16, 2**15, 2**19, MPI_REAL, view, status)
    call mpi_type_commit(view, status)
    call mpi_file_set_view(handle, 0_MPI_OFFSET_KIND, MPI_REAL, view, 'native', MPI_INFO_NULL, status)
    call mpi_file_read(handle, values, size(values), MPI_REAL, MPI_STATUS_IGNORE, status)
    call mpi_file_close(handle, status)
  case ('metadata_reads')
    ! HDF5 1.10 does not pass the setting on from the file.
    call h5pset_all_coll_metadata_ops_f(gapl, cured, status)
    call h5fopen_f('in.h5', H5F_ACC_RDONLY_F, file, status, fapl)
    do i = 1, 1000
      write (name, '(a, i0)') 'g', i
      call h5gopen_f(file, name, group, status, gapl)
      call h5gclose_f(group, status)
    end do
  case default
    call h5fcreate_f(merge('in.h5 ', 'out.h5', fault == 'make'), H5F_ACC_TRUNC_F, file, status, access_prp=fapl)
    do i = 1, 1000
      write (name, '(a, i0)') 'g', i
      call h5gcreate_f(file, name, group, status)
      call h5gclose_f(group, status)
    end do
  end select
  if (fault /= 'sieving') call h5fclose_f(file, status)
  if (status /= 0) error stop
  call mpi_finalize(status)
end program
