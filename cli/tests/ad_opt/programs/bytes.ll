; LLVM 23's byte type carries a float and a pointer, through memory, a call and a select.
@which = global i1 true

declare double @__enzyme_autodiff(ptr, ...)

define void @move(ptr %to, ptr %from) noinline {
  %bytes = load b64, ptr %from
  %flag = load volatile i1, ptr @which
  %chosen = select i1 %flag, b64 %bytes, b64 0
  store b64 %chosen, ptr %to
  ret void
}

define double @cube(double %x) {
  %number = alloca double
  %copy = alloca double
  %pointer = alloca ptr
  %other = alloca ptr
  store double %x, ptr %number
  store ptr %copy, ptr %pointer
  call void @move(ptr %copy, ptr %number)
  call void @move(ptr %other, ptr %pointer)
  %address = load ptr, ptr %other
  %bytes = load b64, ptr %address
  %y = bitcast b64 %bytes to double
  %square = fmul double %y, %y
  %cube = fmul double %square, %x
  ret double %cube
}

define i32 @main() {
  %slope = call double (ptr, ...) @__enzyme_autodiff(ptr @cube, double 2.0)
  call void @print(double %slope)
  ret i32 0
}
