! Writes and reads 100 doubles on each rank, and sends 25 from rank 0 to rank 1.
! Compile with -DBINDING=1 for mpif.h, 2 for `use mpi` or 3 for `use mpi_f08`.
module restart
#if BINDING == 3
  use mpi_f08
#define FILE_HANDLE type(MPI_File)
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
#if BINDING != 3
#define FILE_HANDLE integer
#endif
contains
  subroutine dump_state(rank, values)
    integer, intent(in) :: rank
    double precision, intent(inout) :: values(100)
    FILE_HANDLE :: file
    integer(kind=MPI_OFFSET_KIND) :: offset
    integer :: error

    offset = 800 * rank
    call MPI_File_open(MPI_COMM_WORLD, 'state.dat', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error)
    call MPI_File_write_at_all(file, offset, values, 100, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, error)
    call MPI_File_read_at(file, offset, values, 50, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, error)
    call MPI_File_close(file, error)
  end subroutine
end module

program bindings
  use restart
  implicit none
  double precision :: values(100) = 1
  integer :: rank, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call dump_state(rank, values)
  if (rank == 0) call MPI_Send(values, 25, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(values, 25, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Finalize(error)
end program
