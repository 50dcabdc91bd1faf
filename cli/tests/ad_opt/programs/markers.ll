; The markers are never defined, as in many C programs.
@enzyme_const = external global i32
@enzyme_out = external global i32
@enzyme_dupnoneed = external global i32
@x = internal global double 3.0
@dx = internal global double 0.0

declare double @__enzyme_autodiff(ptr, ...)
declare double @_Z17__enzyme_autodiffPvz(ptr, ...)

define double @product(ptr %x, double %y) {
  %value = load double, ptr %x
  %product = fmul double %value, %y
  ret double %product
}

define double @times(double %x, double %y) {
  %product = fmul double %x, %y
  ret double %product
}

define i32 @main() {
  %const = load i32, ptr @enzyme_const
  %out = load i32, ptr @enzyme_out
  %by_value = call double (ptr, ...) @__enzyme_autodiff(ptr @times, i32 %out, double 3.0, i32 %const, double 5.0)
  call void @print(double %by_value)
  %by_address = call double (ptr, ...) @_Z17__enzyme_autodiffPvz(ptr @product, ptr @enzyme_const, ptr @x, double 5.0)
  call void @print(double %by_address)
  %by_metadata = call double (ptr, ...) @__enzyme_autodiff(ptr @product, metadata !"enzyme_primal_return",
      metadata !"enzyme_dup", ptr @x, ptr @dx, i32 %const, double 5.0)
  call void @print(double %by_metadata)
  call void @print_at(ptr @dx, i64 0)
  ret i32 0
}
