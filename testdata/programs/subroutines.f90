! Calls HDF5's subroutines, to which gfortran's tables give the line of the loop's last statement.
program subroutines
  use hdf5
  implicit none
  integer(hid_t) :: file, space, dataset
  integer(hsize_t) :: lengths(1) = 4
  integer :: status, step, values(4) = 0

  call h5open_f(status)
  call h5fcreate_f('out.h5', H5F_ACC_TRUNC_F, file, status)
  call h5screate_simple_f(1, lengths, space, status)
  call h5dcreate_f(file, 'values', H5T_NATIVE_INTEGER, space, dataset, status)
  do step = 1, 16000
    call h5dwrite_f(dataset, H5T_NATIVE_INTEGER, values, lengths, status) ! site: subroutines
    values = step
  end do
  call h5dclose_f(dataset, status)
  call h5fclose_f(file, status)
  call execute_command_line('sh await-snapshot')
end program
