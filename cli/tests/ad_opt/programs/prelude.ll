
@format = private unnamed_addr constant [7 x i8] c"%.17g\0A\00"

declare i32 @printf(ptr, ...)

define internal void @print(double %value) {
  call i32 (ptr, ...) @printf(ptr @format, double %value)
  ret void
}

define internal void @print_at(ptr %array, i64 %index) {
  %place = getelementptr double, ptr %array, i64 %index
  %value = load double, ptr %place
  call void @print(double %value)
  ret void
}

define internal void @print_float(float %value) {
  %wide = fpext float %value to double
  call void @print(double %wide)
  ret void
}
