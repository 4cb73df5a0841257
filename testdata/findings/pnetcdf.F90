! Faults of Fortran programs that use PnetCDF on one rank, run as PROGRAM FAULT [cured]. CURE is code that a finding has
! printed, and it ends the first definitions.
!   header:     adds attributes to a file whose header has no room.
!   misaligned: writes every second column of a variable that starts in the middle of a block.
#ifndef CURE
#define CURE status = nf90mpi_enddef(ncid)
#endif
program faults
  use mpi
  use pnetcdf
  implicit none
  character(16) :: fault
  integer(MPI_OFFSET_KIND), parameter :: one = 1, length = 24 * 1024
  integer(MPI_OFFSET_KIND) :: column, columns
  integer :: status, ncid, varid, dimensions(2), i
  real :: values(length) = 1

  call get_command_argument(1, fault)
  columns = merge(16, 1024, fault == 'header')
  call mpi_init(status)
  call must(nf90mpi_create(MPI_COMM_WORLD, 'out.nc', nf90_64bit_data, MPI_INFO_NULL, ncid))
  call must(nf90mpi_def_dim(ncid, 'x', length, dimensions(1)))
  call must(nf90mpi_def_dim(ncid, 'y', columns, dimensions(2)))
  call must(nf90mpi_def_var(ncid, 'field', nf90_float, dimensions, varid))
  CURE
  call must(status)
  call must(nf90mpi_begin_indep_data(ncid))
  do column = 2, columns, 2
    call must(nf90mpi_put_var(ncid, varid, values, [one, column], [length, one]))
  end do
  do i = 1, merge(10, 0, fault == 'header')
    call must(nf90mpi_redef(ncid))
    call must(nf90mpi_put_att(ncid, varid, achar(iachar('a') + i), repeat('note', 256)))
    call must(nf90mpi_enddef(ncid))
  end do
  call must(nf90mpi_close(ncid))
  call mpi_finalize(status)
contains
  subroutine must(result)
    integer, intent(in) :: result
    if (result /= nf90_noerr) error stop trim(nf90mpi_strerror(result))
  end subroutine
end program
