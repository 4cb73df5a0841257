! Two ranks write interleaved pieces of a netCDF-4 variable, each by itself. Cured, all of a rank's go in one call,
! after CURE, which is code that a finding has printed.
#ifndef CURE
#define CURE
#endif
program independent
  use mpi
  use netcdf
  implicit none
  integer, parameter :: piece = 2**14, levels = 256
  integer :: status, rank, ncid, varid, dimensions(2), level, step, old_mode
  real, allocatable :: values(:)

  step = merge(levels, 1, command_argument_count() > 1)
  allocate (values(piece * step), source=1.0)
  call mpi_init(status)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, status)
  call must(nf90_create_par('out.nc', nf90_netcdf4, MPI_COMM_WORLD, MPI_INFO_NULL, ncid))
  call must(nf90_set_fill(ncid, nf90_nofill, old_mode))
  call must(nf90_def_dim(ncid, 'x', 2 * piece, dimensions(1)))
  call must(nf90_def_dim(ncid, 'level', levels, dimensions(2)))
  call must(nf90_def_var(ncid, 'field', nf90_float, dimensions, varid))
  call must(nf90_enddef(ncid))
  CURE
  call must(status)
  do level = 1, levels, step
    call must(nf90_put_var(ncid, varid, values, [rank * piece + 1, level], [piece, step]))
  end do
  call must(nf90_close(ncid))
  call mpi_finalize(status)
contains
  subroutine must(result)
    integer, intent(in) :: result
    if (result /= nf90_noerr) error stop trim(nf90_strerror(result))
  end subroutine
end program
