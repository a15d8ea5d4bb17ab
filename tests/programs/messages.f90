! Ten messages of 80 bytes each way, half through each of MPI's two modules.
subroutine with_handles(other)
  use mpi
  implicit none
  integer :: other, error, i
  double precision :: cells(10)
  cells = 1
  do i = 1, 5
    call MPI_Sendrecv_replace(cells, 10, MPI_DOUBLE_PRECISION, other, 0, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end do
end subroutine

program messages
  use mpi_f08
  implicit none
  integer :: rank, i
  double precision :: outgoing(10), incoming(10)
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  outgoing = 1
  call with_handles(1 - rank)
  do i = 1, 5
    if (rank == 1) call execute_command_line('sleep 0.02')
    call MPI_Isend(outgoing, 10, MPI_DOUBLE_PRECISION, 1 - rank, 1, MPI_COMM_WORLD, request)
    call MPI_Recv(incoming, 10, MPI_DOUBLE_PRECISION, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end do
  call MPI_Finalize()
end program
