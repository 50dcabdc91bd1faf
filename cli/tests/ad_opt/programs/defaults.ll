; A float is `out`, a pointer `dup` and an integer `const`. Shadows are added to.
@x = internal global [3 x double] [double 2.0, double 3.0, double 4.0]
@dx = internal global [3 x double] [double 1.0, double 1.0, double 2.0]

declare double @__enzyme_autodiff(ptr, ...)

define double @square(double %x) {
  %y = fmul double %x, %x
  ret double %y
}

define double @sum_of_squares(ptr %x, i64 %n) {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %sum = phi double [0.0, %start], [%total, %loop]
  %place = getelementptr double, ptr %x, i64 %i
  %value = load double, ptr %place
  %term = call double @square(double %value)
  %total = fadd double %sum, %term
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret double %total
}

define i32 @main() {
  %slope = call double (ptr, ...) @__enzyme_autodiff(ptr @square, double 3.0)
  call void @print(double %slope)
  call double (ptr, ...) @__enzyme_autodiff(ptr @sum_of_squares, ptr @x, ptr @dx, i32 3)
  call void @print_at(ptr @dx, i64 0)
  call void @print_at(ptr @dx, i64 1)
  call void @print_at(ptr @dx, i64 2)
  ret i32 0
}
