! Waits for ever to open the pipe "never": through the runtime if it has an argument, or else through HDF5's bindings.
program stuck
  use hdf5
  implicit none
  integer(hid_t) :: file
  integer :: status

  if (command_argument_count() > 0) open (10, file='never', action='read') ! site: stuck
  call h5open_f(status)
  call h5fopen_f('never', H5F_ACC_RDONLY_F, file, status) ! site: stuck
  print *, status
end program
