; A loop that needs a tape.
define double @iterate(double %x, i32 %count) {
start:
  br label %loop
loop:
  %index = phi i32 [ 0, %start ], [ %next, %loop ]
  %y = phi double [ %x, %start ], [ %sine, %loop ]
  %sine = call double @llvm.sin.f64(double %y)
  %next = add i32 %index, 1
  %is_done = icmp sge i32 %next, %count
  br i1 %is_done, label %done, label %loop
done:
  ret double %sine
}
