//! Calls that cannot be translated get an error that says where they are.

use crate::{ad_opt, assert_fails};

fn program(call: &str) -> String {
    format!(
        r#"
@enzyme_out = external global i32
@enzyme_width = external global i32
@enzyme_tape = external global i32
@enzyme_new = external global i32
declare double @__enzyme_autodiff(ptr, ...)
declare double @__enzyme_batch(ptr, ...)
declare void @__zymase_request(ptr, ptr, ptr)

define double @f(ptr %p, double %x) {{
  ret double %x
}}

define void @caller(ptr %p) !dbg !3 {{
  {call}, !dbg !4
  ret void
}}

!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "model.c", directory: "")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = distinct !DISubprogram(name: "caller", file: !1, line: 5, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 7, column: 3, scope: !3)
!5 = !DISubroutineType(types: !{{}})
"#
    )
}

#[track_caller]
fn check(call: &str, expected: &str) {
    assert_fails(ad_opt(&[], program(call)), expected);
    assert_fails(ad_opt(&[], program(call)), "model.c:7:3 in caller");
}

#[test]
fn wrong_arguments() {
    for (arguments, expected) in [
        ("ptr %p", "not a function"),
        ("ptr @f, ptr %p, ptr %p", "too few arguments"),
        ("ptr @f, ptr %p, ptr %p, double 1.0, double 1.0", "too many arguments"),
        ("ptr @f, ptr %p", "too few arguments: the shadow of argument 1 of `f` is missing"),
        ("ptr @f, ptr %p, double 1.0", "the shadow of argument 1 of `f` is `double`"),
        ("ptr @f, ptr %p, ptr %p, i32 1", "argument 2 of `f` is `i32`"),
        ("ptr @f, ptr @enzyme_out, ptr %p, double 1.0", "cannot be returned"),
        ("ptr @f, ptr @enzyme_width, i32 0, ptr %p, ptr %p, double 1.0", "enzyme_width"),
        ("ptr @f, ptr @enzyme_tape, ptr %p", "enzyme_tape"),
        ("ptr @f, ptr @enzyme_new, ptr %p, double 1.0", "the marker `enzyme_new` is not supported"),
    ] {
        check(&format!("call double (ptr, ...) @__enzyme_autodiff({arguments})"), expected);
    }
}

#[test]
fn other_entry_points() {
    check("call double (ptr, ...) @__enzyme_batch(ptr @f)", "`__enzyme_batch` is not supported");
}

#[test]
fn a_request_whose_body_is_not_constant() {
    check("call void @__zymase_request(ptr %p, ptr %p, ptr null)", "must name its function directly");
}

#[test]
fn unknown_registrations_are_not_ignored() {
    let program = "declare void @f()\n@__enzyme_allocation_like = global ptr @f\n";
    assert_fails(ad_opt(&[], program), "__enzyme_allocation_like");
}

#[test]
fn unknown_attributes_and_metadata_are_not_ignored() {
    check("%v = load double, ptr %p, !enzyme_type !{}", "the metadata `enzyme_type` on an instruction");
    check(r#"call double @f(ptr "enzyme_inactive" %p, double 1.0)"#, "the attribute `enzyme_inactive` on a call");
    for (program, expected) in [
        (r#"declare double @f(double) "enzyme_math"="sin""#, "the attribute `enzyme_math` on `f`"),
        (r#"declare double @f(double "enzyme_inactive")"#, "on a parameter or the result of `f`"),
        ("declare !enzyme_splitderivative !{ptr @f} double @f(double)", "`enzyme_splitderivative` on `f`"),
        ("declare !enzyme_augment !{ptr @f} double @f(double)", "its `enzyme_gradient` is missing"),
        ("declare !enzyme_derivative !{null} double @f(double)", "names no function"),
        ("@g = global double 0.0, !enzyme_shadow !{null}", "names no other global"),
        ("!enzyme_options = !{}", "`enzyme_options` on the module"),
    ] {
        assert_fails(ad_opt(&[], program), expected);
    }
}

#[test]
fn shadows_that_could_be_missed() {
    let check = |more: &str, call: &str, expected| {
        let globals = "@g = global double 0.0, !enzyme_shadow !{ptr @dg}\n@dg = global double 0.0\n";
        let call = format!("call double (ptr, ...) @__enzyme_autodiff(ptr @h{call})");
        assert_fails(ad_opt(&[], program(&call) + globals + more), expected);
    };
    let reads = "define double @h() {\n  %v = load double, ptr @g\n  ret double %v\n}\n";
    check(reads, ", ptr @enzyme_width, i32 2", "the batch needs one for each direction");
    check(&format!("{reads}@p = global ptr @g"), "", "`p` points to it and has none");
    check("declare double @h()", "", "may be used by `h`");
}

#[test]
fn code_that_a_gpu_lacks() {
    let program = "define x86_fp80 @f(x86_fp80 %x) {\n  %y = fmul x86_fp80 %x, %x\n  ret x86_fp80 %y\n}\n";
    assert_fails(ad_opt(&["--emit=ptx"], program), "`f` uses `long double`");
}

#[test]
fn a_barrier_inside_the_derivative_is_refused() {
    let meets = "define double @g(double %x) {\n  call void @llvm.nvvm.barrier0()\n  ret double %x\n}\n";
    let program = program("call double (ptr, ...) @__enzyme_autodiff(ptr @g, double 1.0)") + meets;
    for expected in ["threads meet at a barrier", "model.c:7:3"] {
        assert_fails(ad_opt(&["--emit=ptx"], program.clone() + "declare void @llvm.nvvm.barrier0()"), expected);
    }
}

#[test]
fn special_functions_that_a_gpu_lacks() {
    for (name, help) in [("__nv_erfinv", "--libdevice="), ("significand", "define it")] {
        let program = program(&format!("call double @{name}(double 0.5)")) + &format!("declare double @{name}(double)");
        for expected in [&format!("no `{name}` for a GPU"), "model.c:7:3", help] {
            assert_fails(ad_opt(&["--emit=ptx"], &program), expected);
        }
    }
}

#[test]
fn wrong_flags() {
    let program = "declare double @f(double)\n";
    assert_fails(ad_opt(&["--function=g"], program), "no function `g`");
    assert_fails(ad_opt(&["--function=f", "--activity=out,out"], program), "2 activities");
}
