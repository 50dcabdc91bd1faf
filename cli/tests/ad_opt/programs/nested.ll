; The first and second derivatives of x^3 at 2.
declare double @__enzyme_autodiff(ptr, ...)

define double @cube(double %x) {
  %square = fmul double %x, %x
  %cube = fmul double %square, %x
  ret double %cube
}

define double @slope(double %x) {
  %slope = call double (ptr, ...) @__enzyme_autodiff(ptr @cube, double %x)
  ret double %slope
}

define i32 @main() {
  %first = call double @slope(double 2.0)
  call void @print(double %first)
  %second = call double (ptr, ...) @__enzyme_autodiff(ptr @slope, double 2.0)
  call void @print(double %second)
  ret i32 0
}
