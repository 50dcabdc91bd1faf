; The third number is the least and the first the greatest. Each of the four reductions has a weight of its own.
@x = internal global [4 x double] [double 5.0, double 0.0, double -3.0, double 4.0]
@dx = internal global [4 x double] zeroinitializer

declare void @__enzyme_autodiff(ptr, ...)

define double @extrema(ptr %x) {
  %lanes = load <4 x double>, ptr %x, align 8
  %a = call double @llvm.vector.reduce.fmin.v4f64(<4 x double> %lanes)
  %b = call double @llvm.vector.reduce.fmax.v4f64(<4 x double> %lanes)
  %c = call double @llvm.vector.reduce.fminimum.v4f64(<4 x double> %lanes)
  %d = call double @llvm.vector.reduce.fmaximum.v4f64(<4 x double> %lanes)
  %ab = call double @llvm.fmuladd.f64(double %b, double 10.0, double %a)
  %abc = call double @llvm.fmuladd.f64(double %c, double 100.0, double %ab)
  %abcd = call double @llvm.fmuladd.f64(double %d, double 1000.0, double %abc)
  ret double %abcd
}

define i32 @main() {
  call void (ptr, ...) @__enzyme_autodiff(ptr @extrema, ptr @x, ptr @dx)
  call void @print_at(ptr @dx, i64 0)
  call void @print_at(ptr @dx, i64 1)
  call void @print_at(ptr @dx, i64 2)
  call void @print_at(ptr @dx, i64 3)
  ret i32 0
}
