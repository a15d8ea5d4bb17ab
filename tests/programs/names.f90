module weather
contains
  subroutine advect(steps, total)
    integer, intent(in) :: steps
    real(8), intent(out) :: total
    integer :: i
    total = 1
    do i = 1, steps
      total = sqrt(total + i)
    end do
  end subroutine
end module

program forecast
  use weather
  real(8) :: total
  call advect(30000000 + command_argument_count(), total)
  print *, total
end program
