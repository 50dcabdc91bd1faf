; The slope of x^3 at 2, then how often the function ran.
@calls = internal global i64 0

declare void @__zymase_request(ptr, ptr, ptr)
declare double @__zymase_input_f64(double, ptr)
declare void @__zymase_seed_f64(double, double)

define double @cube(double %x) {
  %before = load i64, ptr @calls
  %after = add i64 %before, 1
  store i64 %after, ptr @calls
  %square = fmul double %x, %x
  %cube = fmul double %square, %x
  ret double %cube
}

define internal void @body(ptr %gradient) {
  %x = call double @__zymase_input_f64(double 2.0, ptr %gradient)
  %y = call double @cube(double %x)
  call void @__zymase_seed_f64(double %y, double 1.0)
  ret void
}

define i32 @main() {
  %gradient = alloca double
  store double 0.0, ptr %gradient
  call void @__zymase_request(ptr @body, ptr %gradient, ptr null)
  call void @print_at(ptr %gradient, i64 0)
  %count = load i64, ptr @calls
  %wide = uitofp i64 %count to double
  call void @print(double %wide)
  ret i32 0
}
