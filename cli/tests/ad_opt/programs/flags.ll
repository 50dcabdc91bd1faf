@x = internal global double 2.0
@dx = internal global double 0.0
@gradients = internal global double 0.0

declare void @scaled_reverse(ptr, ptr, ptr, double, double)

define double @scaled(ptr %x, double %scale, double %y) {
  %value = load double, ptr %x
  %scaled = fmul double %value, %scale
  %product = fmul double %scaled, %y
  ret double %product
}

define i32 @main() {
  call void @scaled_reverse(ptr @gradients, ptr @x, ptr @dx, double 3.0, double 5.0)
  call void @print_at(ptr @dx, i64 0)
  call void @print_at(ptr @gradients, i64 0)
  ret i32 0
}
