; Floats arrive as doubles. Results leave in a vector, through `sret`, and cut to the first.
@enzyme_primal_return = external global i32

declare <2 x float> @__enzyme_autodiff_pair(ptr, ...)
declare void @__enzyme_autodiff_triple(ptr sret({ double, double, double }), ptr, ...)
declare double @__enzyme_autodiff(ptr, ...)

define float @times_f32(float %x, float %y) {
  %product = fmul float %x, %y
  ret float %product
}

define double @times(double %x, double %y) {
  %product = fmul double %x, %y
  ret double %product
}

define i32 @main() {
  %triple = alloca { double, double, double }
  %pair = call <2 x float> (ptr, ...) @__enzyme_autodiff_pair(ptr @times_f32, double 2.0, double 3.0)
  %dx = extractelement <2 x float> %pair, i32 0
  %dy = extractelement <2 x float> %pair, i32 1
  call void @print_float(float %dx)
  call void @print_float(float %dy)
  call void (ptr, ptr, ...) @__enzyme_autodiff_triple(ptr sret({ double, double, double }) %triple, ptr @times,
      ptr @enzyme_primal_return, double 2.0, double 3.0)
  call void @print_at(ptr %triple, i64 0)
  call void @print_at(ptr %triple, i64 1)
  call void @print_at(ptr %triple, i64 2)
  %first = call double (ptr, ...) @__enzyme_autodiff(ptr @times, double 2.0, double 3.0)
  call void @print(double %first)
  ret i32 0
}
