//! Mistakes that must not go unnoticed.

use super::run;
use crate::card::status::*;

#[test]
fn each_mistake_has_its_error() {
    let globals = ".shared .align 4 .b8 first[8]; .shared .align 4 .b8 second[8];
        .extern .func (.param .b64 result) malloc(.param .b64 size); .extern .func free(.param .b64 address);
        .func forever() { call forever; }";
    let after_free = ".param .b64 size; .param .b64 address; st.param.b64 [size], 4; call (address), malloc, (size);
        call free, (address); ld.param.b64 %rd2, [address]; ld.u32 %r1, [%rd2];";
    for (body, error) in [
        ("st.global.u32 [%rd1+4], 0;", ILLEGAL_ADDRESS),
        ("ld.u32 %r1, [%rd1+-4];", ILLEGAL_ADDRESS),
        ("ld.u32 %r1, [0x7f0000001000];", ILLEGAL_ADDRESS),
        ("ld.shared.u32 %r1, [first+8];", ILLEGAL_ADDRESS),
        ("cvta.shared.u64 %rd2, second; ld.global.u32 %r1, [%rd2];", ILLEGAL_ADDRESS),
        (".local .b32 x; ld.local.u32 %r1, [x+4];", ILLEGAL_ADDRESS),
        (after_free, ILLEGAL_ADDRESS),
        ("ld.global.v2.u32 {%r1, %r2}, [%rd0+4];", MISALIGNED_ADDRESS),
        ("mad.wide.u32 %rd2, %r0, 2, %rd0; ld.u32 %r1, [%rd2];", MISALIGNED_ADDRESS),
        (".local .b32 x[63]; mad.wide.u32 %rd2, %r0, 4, x; st.local.u32 [%rd2], 0;", ILLEGAL_ADDRESS),
        (".local .b32 x; cvta.local.u64 %rd2, x; red.add.u32 [%rd2], 1;", INVALID_ADDRESS_SPACE),
        ("shfl.sync.idx.b32 %r1, %r0, 0, 31, 1;", ILLEGAL_INSTRUCTION),
        ("setp.eq.u32 %p1, %r0, 0; @%p1 bar.warp.sync -1; bar.sync 0;", ILLEGAL_INSTRUCTION),
        ("setp.eq.u32 %p1, %r0, 0; @%p1 bar.sync 0; bar.sync 0;", ILLEGAL_INSTRUCTION),
        ("setp.eq.u32 %p1, %r0, 0; @%p1 st.shared.u32 [first], 1; ld.shared.u32 %r1, [first];", LAUNCH_FAILED),
        ("call forever;", HARDWARE_STACK_ERROR),
        ("trap;", LAUNCH_FAILED),
        ("frobnicate.b32 %r1, %r0;", INVALID_PTX),
        ("add.oddly.u32 %r1, %r0, 1;", INVALID_PTX),
    ] {
        assert_eq!(run(globals, body, &[0; 64]), Err(error), "{body}");
    }
}

#[test]
fn a_function_must_be_defined() {
    assert_eq!(run(".extern .func missing();", "call missing;", &[0]), Err(INVALID_PTX));
}

#[test]
fn a_store_may_not_be_narrower_than_its_register() {
    for store in [
        "st.local.b32 [x], %rd1;",
        "st.global.b8 [%rd1], %r1;",
        "st.volatile.u16 [%rd1], %rd1;",
        "st.local.v2.b32 [x], {%r1, %rd1};",
        ".param .b32 n; st.param.b32 [n], %rd1;",
    ] {
        assert_eq!(run("", &format!(".local .b64 x; {store}"), &[0]), Err(INVALID_PTX), "{store}");
    }
    assert_eq!(
        run("", ".reg .b16 %rs; mov.b16 %rs, 0x102; st.b8 [%rd1], %rs; st.b8 [%rd1+1], 3;", &[0]),
        Ok(vec![0x302])
    );
}
