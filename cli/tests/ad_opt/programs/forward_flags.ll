@x = internal global double 2.0
@dx = internal global double 10.0

declare double @scaled_forward(ptr, ptr, double, double, double)

define double @scaled(ptr %x, double %scale, double %y) {
  %value = load double, ptr %x
  %factor = fmul double %scale, %scale
  %scaled = fmul double %value, %factor
  %product = fmul double %scaled, %y
  ret double %product
}

define i32 @main() {
  %tangent = call double @scaled_forward(ptr @x, ptr @dx, double 3.0, double 5.0, double 1.0)
  call void @print(double %tangent)
  ret i32 0
}
