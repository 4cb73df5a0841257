! Faults of Fortran programs that use netCDF-4, run as PROGRAM FAULT [cured]. CURE is code that a finding has printed.
!   steps:      appends one value to each variable in every step. Cured, it collects them.
!   levels:     writes one level at a time, though the levels of a point are neighbours in the file.
!   cache:      reads strips that cross all chunks, with room for few.
!   filling:    writes every value of a variable that netCDF fills first.
!   high_level: compresses at level 9.
!   header:     adds attributes to a classic file whose header has no room.
!   overwrite:  writes a variable of a classic file twice, so that netCDF reads what it is about to replace.
!   buffer:     writes a classic file through a small buffer.
!   variables:  opens a file with 1,000 variables.
!   noise:      compresses values that do not shrink. Cured, it does not.
#ifndef FLAG
#define FLAG 0
#endif
#ifndef CURE
#define CURE
#endif
program faults
  use netcdf
  implicit none
  character(16) :: fault
  integer, external :: nf_set_var_chunk_cache
  integer :: ncid, varid, status = 0, dimensions(3), step, i, mode, buffer = 2**20
  real, allocatable :: values(:)
  real :: began, ended
  logical :: cured

  call get_command_argument(1, fault)
  cured = command_argument_count() > 1
  allocate (values(2**20))
  call random_number(values)
  if (fault /= 'noise') values = aint(4 * values)
  mode = merge(nf90_64bit_offset, nf90_netcdf4, any(fault == ['header   ', 'overwrite', 'buffer   ']))
  if (FLAG /= 0) mode = FLAG
  if (fault == 'header' .or. fault == 'buffer' .and. .not. cured) buffer = 8192
  if (fault == 'variables') then
    call must(nf90_open('in.nc', FLAG, ncid))
  else
    call must(nf90_create(merge('in.nc ', 'out.nc', fault == 'make'), mode, ncid, chunksize=buffer))
  end if
  call cpu_time(began)
  select case (fault)
  case ('steps')
    call append_steps(10, 1000, merge(1000, 1, cured))
  case ('levels')
    call define([32, 50000])
    call apply_cure()
    do i = 1, 32
      call must(nf90_put_var(ncid, varid, values, [i, 1], [1, 50000]))
    end do
  case ('cache')
    call define([2**16, 16])
    call must(nf90_def_var_chunking(ncid, varid, nf90_chunked, [2**16, 1]))
    call must(nf_set_var_chunk_cache(ncid, varid, 1, 521, 75))
    call apply_cure()
    call must(nf90_put_var(ncid, varid, values, [1, 1], [2**16, 16]))
    do i = 1, 2**16, 2**12
      call must(nf90_get_var(ncid, varid, values, [i, 1], [2**12, 16]))
    end do
  case ('filling')
    call apply_cure()
    call define([2**20, 10])
    do step = 1, 10
      call must(nf90_put_var(ncid, varid, values, [1, step], [2**20, 1]))
    end do
  case ('high_level')
    call define([2**15, 1])
    call must(nf90_def_var_deflate(ncid, varid, 0, 1, 9))
    call apply_cure()
    call must(nf90_put_var(ncid, varid, values, [1, 1], [2**15, 1]))
  case ('header')
    call define([2**18, 1])
    call apply_cure()
    if (.not. cured) call must(nf90_enddef(ncid))
    call must(nf90_put_var(ncid, varid, values, [1, 1], [2**18, 1]))
    do i = 1, 20
      call must(nf90_redef(ncid))
      call must(nf90_put_att(ncid, varid, 'note_' // achar(iachar('a') + i), i))
      call must(nf90_enddef(ncid))
    end do
  case ('overwrite', 'buffer')
    call must(nf90_set_fill(ncid, nf90_nofill, mode))
    call define([2**20, 8])
    call must(nf90_enddef(ncid))
    do step = 0, merge(15, 7, fault == 'overwrite')
      call must(nf90_put_var(ncid, varid, values, [1, mod(step, 8) + 1], [2**20, 1]))
    end do
  case ('make')
    do i = 1, 1000
      write (fault, '(a, i0)') 'v', i
      call must(nf90_def_var(ncid, trim(fault), nf90_float, varid))
    end do
  case ('noise')
    call define([2**20, 2])
    call must(nf90_def_var_chunking(ncid, varid, nf90_chunked, [2**20, 1]))
    call must(nf_set_var_chunk_cache(ncid, varid, 1, 521, 75))
    if (.not. cured) call must(nf90_def_var_deflate(ncid, varid, 0, 1, 4))
    call must(nf90_put_var(ncid, varid, [values, values], [1, 1], [2**20, 2]))
  end select
  call must(nf90_close(ncid))
  call cpu_time(ended)
  print *, ended - began
contains
  subroutine must(result)
    integer, intent(in) :: result
    if (result /= nf90_noerr) error stop trim(nf90_strerror(result))
  end subroutine

  subroutine apply_cure()
    integer :: old_mode
    old_mode = 0
    CURE
    call must(status)
  end subroutine

  subroutine define(lengths)
    integer, intent(in) :: lengths(2)
    call must(nf90_def_dim(ncid, 'first', lengths(1), dimensions(1)))
    call must(nf90_def_dim(ncid, 'second', lengths(2), dimensions(2)))
    call must(nf90_def_var(ncid, 'field', nf90_float, dimensions(:2), varid))
  end subroutine

  subroutine append_steps(variables, steps, collected)
    integer, intent(in) :: variables, steps, collected
    call must(nf90_def_dim(ncid, 'x', 1, dimensions(1)))
    call must(nf90_def_dim(ncid, 'y', 1, dimensions(2)))
    call must(nf90_def_dim(ncid, 'time', nf90_unlimited, dimensions(3)))
    do i = 1, variables
      call must(nf90_def_var(ncid, 'flux_' // achar(iachar('a') + i), nf90_float, dimensions, varid))
      call apply_cure()
    end do
    do step = 1, steps, collected
      do i = 1, variables
        call must(nf90_put_var(ncid, i, values, [1, 1, step], [1, 1, collected]))
      end do
    end do
  end subroutine
end program
