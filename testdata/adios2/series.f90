! Writes three steps of 1,000 doubles to series.bp with ADIOS2, and reads them step by step.
program series
  use adios2
  implicit none
  integer(8), parameter :: extent(1) = 1000, start(1) = 0
  real(8) :: values(1000) = 0
  type(adios2_adios) :: adios
  type(adios2_io) :: out, in
  type(adios2_variable) :: variable
  type(adios2_engine) :: writer, reader
  integer :: step, fault

  call adios2_init(adios, fault)
  call adios2_declare_io(out, adios, "out", fault)
  call adios2_define_variable(variable, out, "values", adios2_type_dp, 1, extent, start, extent, .true., fault)
  call adios2_open(writer, out, "series.bp", adios2_mode_write, fault)
  do step = 1, 3
    call adios2_begin_step(writer, fault)
    call adios2_put(writer, variable, values, fault)
    call adios2_end_step(writer, fault)
  end do
  call adios2_close(writer, fault)

  call adios2_declare_io(in, adios, "in", fault)
  call adios2_open(reader, in, "series.bp", adios2_mode_read, fault)
  do step = 1, 3
    call adios2_begin_step(reader, fault)
    call adios2_get(reader, "values", values, fault)
    call adios2_end_step(reader, fault)
  end do
  call adios2_close(reader, fault)
  call adios2_finalize(adios, fault)
end program
