; A value's name is what the canaries know it by.
define void @sample(i64 %i, double %x, ptr %p, <2 x float> %vector, { i8, [3 x half] } %struct, i1 %flag) !dbg !3 {
start:
  %add = add nuw i64 %i, %i, !dbg !6
  %fadd = fadd reassoc contract double %x, %x
  %fmul = fmul nsz arcp double %x, %x
  %fdiv = fdiv double %x, %x
  %fneg = fneg double %x
  %icmp = icmp slt i64 %i, 0
  %fcmp = fcmp ule double %x, %x
  %address = getelementptr inbounds nuw i8, ptr %p, i64 %i
  %load = load double, ptr %p
  %atomic = atomicrmw sub ptr %p, i64 1 monotonic
  %bitcast = bitcast double %x to i64
  %ptrtoint = ptrtoint ptr %p to i64
  %select = select i1 %flag, i64 %i, i64 0
  %freeze = freeze i64 %i
  br i1 %flag, label %yes, label %no
yes:
  switch i64 %i, label %no [ i64 7, label %seven ]
seven:
  br label %no
no:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "sample.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "short", linkageName: "full", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null, !7})
!5 = distinct !DILexicalBlock(scope: !3, file: !1)
!6 = !DILocation(line: 7, column: 3, scope: !5)
!7 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !8, size: 64)
!8 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 128, elements: !{!9})
!9 = !DIDerivedType(tag: DW_TAG_member, name: "second", baseType: !10, size: 64, offset: 64)
!10 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
