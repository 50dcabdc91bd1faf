; clang copies libdevice's functions into a module. These two are right only at the points where they are called.
define internal double @__nv_rsqrt(double %x) {
  ret double 0.5
}

define internal double @__nv_exp(double %x) {
  ret double 1.0
}

define double @root(double %x) {
  %inverse = call double @__nv_rsqrt(double %x)
  %y = fmul double %x, %inverse
  ret double %y
}

define double @growth(double %x) {
  %power = call double @__nv_exp(double %x)
  %y = fmul double %power, 7.0
  ret double %y
}

declare double @__enzyme_autodiff(ptr, ...)

define i32 @main() {
  %first = call double (ptr, ...) @__enzyme_autodiff(ptr @root, double 4.0)
  call void @print(double %first)
  %second = call double (ptr, ...) @__enzyme_autodiff(ptr @growth, double 0.0)
  call void @print(double %second)
  ret i32 0
}
