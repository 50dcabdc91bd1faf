; LLVM 23 steps through an array of doubles as `[8 x i8]`. Only the caller shows what the copied bytes are.
declare ptr @calloc(i64, i64)
declare void @__enzyme_autodiff(ptr, ...)

define void @copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}

define i32 @main(i32 %one) {
  %x = call ptr @calloc(i64 2, i64 8)
  %dx = call ptr @calloc(i64 2, i64 8)
  %y = call ptr @calloc(i64 2, i64 8)
  %dy = call ptr @calloc(i64 2, i64 8)
  %item = getelementptr inbounds [8 x i8], ptr %x, i32 %one
  store double 3.0, ptr %item
  %seed = getelementptr inbounds [8 x i8], ptr %dy, i32 %one
  store double 7.0, ptr %seed
  call void (ptr, ...) @__enzyme_autodiff(ptr @copy, ptr %y, ptr %dy, ptr %x, ptr %dx)
  call void @print_at(ptr %dx, i64 0)
  call void @print_at(ptr %dx, i64 1)
  ret i32 0
}
