! Faults of Fortran programs that use HDF5, run as PROGRAM FAULT [cured]. CURE is code that a finding has printed.
!   rereading:    reads strips that cross all chunks, with room for few.
!   empty_chunks: writes a few values into each of many large chunks.
!   filling:      writes every value of datasets that HDF5 fills first.
!   high_level:   compresses at level 9.
!   attributes:   gives one group 6,000 attributes.
!   many_groups:  makes 4,000 groups.
!   visiting:     opens those groups.
!   listing:      asks for their names by number. Cured, it iterates.
!   noise:        compresses values that do not shrink. Cured, it does not.
!   converting:   writes reals as big-endian integers. Cured, it passes such integers.
!   selecting:    joins one hyperslab for each value. Cured, it selects them all as points.
!   misaligned:   writes every second column of a dataset that starts in the middle of a block.
#ifndef CURE
#define CURE
#endif
program faults
  use hdf5
  use iso_c_binding
  implicit none
  character(16) :: fault, name
  integer(hid_t) :: fapl, dcpl, dapl, file, dataset, disk, memory, group, attribute, stored
  integer(hsize_t) :: points(2, 6000), position = 0
  integer(hsize_t) :: lengths(2) = [2**16, 16], strip(2) = [2**11, 16]
  integer :: status, i
  integer, target :: listed = 0
  interface
    integer(c_int) function count_member(group, name, link, count) bind(c)
      import
      integer(c_int64_t), value :: group
      type(c_ptr), value :: name, link
      integer(c_int) :: count
    end function
  end interface
  real, allocatable :: values(:)
  real :: began, ended
  logical :: cured

  call get_command_argument(1, fault)
  cured = command_argument_count() > 1
  allocate (values(2**20))
  call random_number(values)
  if (fault /= 'noise') values = aint(4 * values)
  call h5open_f(status)
  call h5pcreate_f(H5P_FILE_ACCESS_F, fapl, status)
  call h5pset_fclose_degree_f(fapl, H5F_CLOSE_STRONG_F, status)
  call h5pcreate_f(H5P_DATASET_CREATE_F, dcpl, status)
  call h5pcreate_f(H5P_DATASET_ACCESS_F, dapl, status)
  stored = H5T_NATIVE_REAL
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
    if (.not. cured) call h5pset_deflate_f(dcpl, 9, status)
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
  case ('many_groups', 'make')
    call write_datasets(0)
    do i = 1, 4000
      call h5gcreate_f(file, numbered(i), group, status)
      call h5gclose_f(group, status)
    end do
  case ('visiting')
    call write_datasets(0)
    do i = 1, 4000
      call h5gopen_f(file, numbered(i), group, status)
      call h5gclose_f(group, status)
    end do
  case ('listing')
    call h5pset_fapl_core_f(fapl, 2_size_t**20, .false., status)
    call write_datasets(0)
    if (cured) call h5literate_f(file, H5_INDEX_NAME_F, H5_ITER_INC_F, position, c_funloc(count_member), &
                                 c_loc(listed), i, status)
    do position = listed, 3999
      call h5lget_name_by_idx_f(file, '/', H5_INDEX_NAME_F, H5_ITER_INC_F, position, name, status)
    end do
  case ('noise')
    call h5pset_chunk_f(dcpl, 2, lengths, status)
    if (.not. cured) call h5pset_deflate_f(dcpl, 4, status)
    call write_datasets(2)
  case ('converting')
    stored = H5T_STD_I32BE
    call write_datasets(4)
  case ('selecting')
    call write_datasets(1)
    call h5dopen_f(file, numbered(1), dataset, status)
    points = 1
    points(1, :) = [(4 * i + int(values(i)), i=1, size(points, 2))]
    if (cured) call h5sselect_elements_f(disk, H5S_SELECT_SET_F, 2, size(points, 2, size_t), points, status)
    do i = 1, merge(0, size(points, 2), cured)
      call h5sselect_hyperslab_f(disk, merge(H5S_SELECT_SET_F, H5S_SELECT_OR_F, i == 1), points(:, i) - 1, &
                                 [1_hsize_t, 1_hsize_t], status)
    end do
    call h5screate_simple_f(1, [size(points, 2, hsize_t)], memory, status)
    call h5dread_f(dataset, H5T_NATIVE_REAL, values, lengths, status, memory, disk)
  case ('misaligned')
    lengths = [24 * 1024, 1024]
    call write_datasets(0)
    call h5dcreate_f(file, numbered(1), H5T_NATIVE_REAL, disk, dataset, status)
    lengths(2) = 1
    call h5screate_simple_f(2, lengths, memory, status)
    do position = 1, 1023, 2
      call h5sselect_hyperslab_f(disk, H5S_SELECT_SET_F, [0_hsize_t, position], lengths, status)
      call h5dwrite_f(dataset, H5T_NATIVE_REAL, values, lengths, status, memory, disk)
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
    integer, allocatable :: words(:)
    CURE
    if (status /= 0) error stop 'the cure failed'
    if (fault == 'visiting' .or. fault == 'listing') then
      call h5fopen_f('in.h5', H5F_ACC_RDONLY_F, file, status, fapl)
    else
      call h5fcreate_f(merge('in.h5 ', 'out.h5', fault == 'make'), H5F_ACC_TRUNC_F, file, status, access_prp=fapl)
    end if
    call h5pget_layout_f(dcpl, layout, status)
    call h5screate_simple_f(2, lengths, disk, status, merge(H5S_UNLIMITED_F, lengths, layout == H5D_CHUNKED_F))
    do i = 1, count
      call h5dcreate_f(file, numbered(i), stored, disk, dataset, status, dcpl, dapl_id=dapl)
      if (fault == 'converting' .and. cured) then
        words = ishft(int(values), 24)
        call h5dget_type_f(dataset, memory, status)
        call h5dwrite_f(dataset, memory, words, lengths, status)
      else
        call h5dwrite_f(dataset, H5T_NATIVE_REAL, values, lengths, status)
      end if
      call h5dclose_f(dataset, status)
    end do
  end subroutine
end program

integer(c_int) function count_member(group, name, link, count) bind(c)
  use iso_c_binding
  integer(c_int64_t), value :: group
  type(c_ptr), value :: name, link
  integer(c_int) :: count
  count = count + 1
  count_member = 0
end function
