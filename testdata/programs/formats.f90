! Writes and reads text in the ways that gfortran has, and uses a string and a binary file, which are no text files.
program formats
  implicit none
  integer, parameter :: lines = 2000
  integer :: i, number, text, binary
  real(8) :: x, row(4)
  character(len=40) :: string

  open(newunit=text, file='text.dat', status='replace')
  open(newunit=binary, file='binary.dat', form='unformatted', status='replace')
  do i = 1, lines
    row = i * 0.5d0
    write(text, '(i8,5es22.14)') i, i * 0.1d0, row
    write(binary) i, row
    write(string, '(es22.14)') row(1)
    write(17, *) i
    print *, i
  end do
  close(text)
  close(binary)
  close(17)

  open(17, file='text.dat', status='old')
  do i = 1, lines
    read(17, *) number, x, row
    if (number /= i) stop 1
  end do
  close(17)
end program
