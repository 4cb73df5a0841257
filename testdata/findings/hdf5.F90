! Faults of Fortran programs that use HDF5, run as PROGRAM FAULT [cured]. CURE is code that a finding has printed.
!   rereading:    reads strips that cross all chunks, with room for few.
!   empty_chunks: writes a few values into each of many large chunks.
!   filling:      writes every value of datasets that HDF5 fills first.
!   high_level:   compresses at level 9.
!   attributes:   gives one group 6,000 attributes.
!   many_groups:  makes 4,000 groups.
#ifndef CURE
#define CURE
#endif
program faults
  use hdf5
  implicit none
  character(16) :: fault
  integer(hid_t) :: fapl, dcpl, dapl, file, dataset, disk, memory, group, attribute
  integer(hsize_t) :: lengths(2) = [2**16, 16], strip(2) = [2**11, 16]
  integer :: status, i
  real, allocatable :: values(:)
  real :: began, ended

  call get_command_argument(1, fault)
  allocate (values(2**20))
  call random_number(values)
  values = aint(4 * values)
  call h5open_f(status)
  call h5pcreate_f(H5P_FILE_ACCESS_F, fapl, status)
  call h5pset_fclose_degree_f(fapl, H5F_CLOSE_STRONG_F, status)
  call h5pcreate_f(H5P_DATASET_CREATE_F, dcpl, status)
  call h5pcreate_f(H5P_DATASET_ACCESS_F, dapl, status)
  call cpu_time(began)
  select case (fault)
  case ('rereading')
    call h5pset_chunk_f(dcpl, 2, [lengths(1), 1_hsize_t], status)
    call write_datasets(1)
    call h5dopen_f(file, numbered(1), dataset, status, dapl)
    call h5screate_simple_f(2, strip, memory, status)
    do i = 0, 31
      call h5sselect_hyperslab_f(disk, H5S_SELECT_SET_F, [i * strip(1), 0_hsize_t], strip, status)
      call h5dread_f(dataset, H5T_NATIVE_REAL, values, strip, status, memory, disk)
    end do
  case ('empty_chunks')
    call h5pset_chunk_f(dcpl, 2, 4 * strip, status)
    lengths = [10, 3]
    call write_datasets(50)
  case ('filling')
    call h5pset_alloc_time_f(dcpl, H5D_ALLOC_TIME_EARLY_F, status)
    call h5pset_fill_time_f(dcpl, H5D_FILL_TIME_ALLOC_F, status)
    call write_datasets(8)
  case ('high_level')
    lengths(2) = 1
    call h5pset_chunk_f(dcpl, 2, lengths, status)
    if (command_argument_count() == 1) call h5pset_deflate_f(dcpl, 9, status)
    call write_datasets(1)
  case ('attributes')
    call write_datasets(0)
    call h5gcreate_f(file, 'notes', group, status)
    call h5screate_f(H5S_SCALAR_F, memory, status)
    do i = 1, 6000
      call h5acreate_f(group, numbered(i), H5T_NATIVE_INTEGER, memory, attribute, status)
      call h5awrite_f(attribute, H5T_NATIVE_INTEGER, i, lengths, status)
      call h5aclose_f(attribute, status)
    end do
  case ('many_groups')
    call write_datasets(0)
    do i = 1, 4000
      call h5gcreate_f(file, numbered(i), group, status)
      call h5gclose_f(group, status)
    end do
  end select
  if (status /= 0) error stop 'a call failed'
  call h5fclose_f(file, status)
  call cpu_time(ended)
  print *, ended - began
contains
  character(12) function numbered(number)
    integer, intent(in) :: number
    numbered = 'member' // digits_of(number)
  end function

  character(6) function digits_of(number)
    integer, intent(in) :: number
    integer :: place
    do place = 1, 6
      digits_of(place:place) = achar(iachar('0') + mod(number / 10**(6 - place), 10))
    end do
  end function

  ! The cure follows the fault's own settings, and so replaces them.
  subroutine write_datasets(count)
    integer, intent(in) :: count
    integer :: layout
    CURE
    if (status /= 0) error stop 'the cure failed'
    call h5fcreate_f('out.h5', H5F_ACC_TRUNC_F, file, status, access_prp=fapl)
    call h5pget_layout_f(dcpl, layout, status)
    call h5screate_simple_f(2, lengths, disk, status, merge(H5S_UNLIMITED_F, lengths, layout == H5D_CHUNKED_F))
    do i = 1, count
      call h5dcreate_f(file, numbered(i), H5T_NATIVE_REAL, disk, dataset, status, dcpl, dapl_id=dapl)
      call h5dwrite_f(dataset, H5T_NATIVE_REAL, values, lengths, status)
      call h5dclose_f(dataset, status)
    end do
  end subroutine
end program
