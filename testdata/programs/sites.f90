! Writes through the Fortran runtime, from a line that a test finds by its comment.
program sites
  implicit none
  integer :: step
  open (10, file='lines.txt')
  do step = 1, 16000
    call save_step(step)
  end do
  close (10)
  call execute_command_line('sh await-snapshot')
contains
  subroutine save_step(number)
    integer, intent(in) :: number
    write (10, *) number; flush (10) ! site: save_step
  end subroutine
end program
