! Faults of Fortran's own output, run as PROGRAM FAULT [cured]. CURE is the specifiers that a finding has printed.
!   printing: writes numbers as text.
!   flushing: flushes after each record. Cured, it leaves that to the runtime.
!   records:  writes each number as a record of direct access, into every second place.
#ifndef CURE
#define CURE form='formatted'
#endif
program faults
  implicit none
  character(16) :: fault
  double precision :: values(100000)
  integer :: unit, i
  real :: began, ended
  logical :: cured

  call get_command_argument(1, fault)
  cured = command_argument_count() > 1
  call random_number(values)
  call cpu_time(began)
  if (fault == 'flushing') then
    open (newunit=unit, file='out', form='unformatted')
    do i = 1, 20000
      write (unit) values(i)
      if (.not. cured) flush (unit)
    end do
  else if (fault == 'records' .and. .not. cured) then
    open (newunit=unit, file='out', form='unformatted', access='direct', recl=8)
    do i = 1, 20000
      write (unit, rec=2 * i) values(i)
    end do
  else if (cured) then
    open (newunit=unit, file='out', CURE)
    write (unit) values
  else
    open (newunit=unit, file='out')
    do i = 1, size(values)
      write (unit, '(es24.16)') values(i)
    end do
  end if
  close (unit)
  call cpu_time(ended)
  print *, ended - began
end program
