; Rules, shadows and inactivity as metadata. The rules are wrong on purpose, to show that they are used.
@weights = internal global [2 x double] [double 3.0, double 5.0], !enzyme_shadow !3
@dweights = internal global [2 x double] zeroinitializer
@other = internal global [2 x double] [double 0.0, double 1.0]
@frozen = internal global double 0.0, !enzyme_inactive !{}

declare double @__enzyme_autodiff(ptr, ...)
declare double @__enzyme_fwddiff(ptr, ...)
declare { double, double } @__enzyme_fwddiff_two(ptr, ...)

define internal double @ruled(double %x) !enzyme_augment !0 !enzyme_gradient !1 !enzyme_derivative !2 {
  ret double %x
}

define internal { ptr, double } @augmented(double %x) {
  %both = insertvalue { ptr, double } zeroinitializer, double %x, 1
  ret { ptr, double } %both
}

; It reads the global as plain code.
define internal double @reverse(double %x, double %seed, ptr %tape) {
  %three = load double, ptr @weights
  %gradient = fmul double %seed, %three
  ret double %gradient
}

define internal double @forward(double %x, double %dx) {
  %tangent = fmul double %dx, 7.0
  ret double %tangent
}

define internal double @inactive(double %x) !enzyme_inactive !{} {
  ret double %x
}

define internal double @with_rule(double %x) {
  store double %x, ptr @frozen
  %a = load double, ptr @frozen
  %b = call double @inactive(double %x)
  %c = call double @ruled(double %x)
  %ab = fadd double %a, %b
  %sum = fadd double %ab, %c
  ret double %sum
}

; Multiplies the second weight by the first, `n` times.
define internal void @scale(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %first = load double, ptr @weights
  %second = load double, ptr getelementptr ([2 x double], ptr @weights, i64 0, i64 1)
  %product = fmul double %first, %second
  store double %product, ptr getelementptr ([2 x double], ptr @weights, i64 0, i64 1)
  %fewer = sub i32 %n, 1
  call void @scale(i32 %fewer)
  br label %end
end:
  ret void
}

; x b + x a^n b, which leaves b at 5.
define internal double @with_global(double %x, i32 %n) {
  %before = load double, ptr getelementptr (i8, ptr @weights, i64 8)
  call void @scale(i32 %n)
  %after = load double, ptr getelementptr (i8, ptr @weights, i64 8)
  store double 5.0, ptr getelementptr (i8, ptr @weights, i64 8)
  %sum = fadd double %before, %after
  %result = fmul double %x, %sum
  ret double %result
}

define i32 @main(i32 %one) {
  %backwards = call double (ptr, ...) @__enzyme_autodiff(ptr @with_rule, double 2.0)
  call void @print(double %backwards)
  %forwards = call double (ptr, ...) @__enzyme_fwddiff(ptr @with_rule, double 2.0, double 1.0)
  call void @print(double %forwards)

  %n = add i32 %one, 2
  %dx = call double (ptr, ...) @__enzyme_autodiff(ptr @with_global, double 2.0, i32 %n)
  call void @print(double %dx)
  call void @print_at(ptr @dweights, i64 0)
  call void @print_at(ptr @dweights, i64 1)

  store [2 x double] [double 1.0, double 0.0], ptr @dweights
  %pair = call { double, double } (ptr, ...) @__enzyme_fwddiff_two(ptr @with_global, metadata !"enzyme_width", i32 2,
      double 2.0, double 0.0, double 1.0, i32 %n)
  %along_a = extractvalue { double, double } %pair, 0
  %along_x_and_b = extractvalue { double, double } %pair, 1
  call void @print(double %along_a)
  call void @print(double %along_x_and_b)
  ret i32 0
}

!0 = !{ptr @augmented}
!1 = !{ptr @reverse}
!2 = !{ptr @forward}
!3 = !{ptr @dweights, ptr @other}
