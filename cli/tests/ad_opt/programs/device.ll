; A loop that needs a tape.
define double @iterate(double %x, i32 %count) {
start:
  br label %round
round:
  %index = phi i32 [ 0, %start ], [ %next, %round ]
  %y = phi double [ %x, %start ], [ %sine, %round ]
  %sine = call double @llvm.sin.f64(double %y)
  %next = add i32 %index, 1
  %is_done = icmp sge i32 %next, %count
  br i1 %is_done, label %done, label %round
done:
  ret double %sine
}
