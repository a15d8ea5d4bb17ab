! Nearly all of each step is in `advect`.
module model
contains
  subroutine advect(total)
    real(8), intent(inout) :: total
    integer :: i
    do i = 1, 450000
      total = sqrt(total + i)
    end do
  end subroutine
end module

subroutine diffuse(total)
  real(8), intent(inout) :: total
  integer :: i
  do i = 1, 5000
    total = sqrt(total + i)
  end do
end subroutine

program forecast
  use model
  real(8) :: total = 1
  integer :: step
  do step = 1, 300
    call advect(total)
    call diffuse(total)
  end do
  print *, total
end program
