//! Kernels whose answers are known.

use super::{Device, run};
use crate::card::counters::Counter;
use crate::card::memory::GARBAGE;

/// Runs `threads` threads, and checks the `%r1` of each.
#[track_caller]
fn check(globals: &str, body: &str, threads: u32, expected: impl Fn(u32) -> u32) {
    let results = run(globals, &format!("{body}\nst.global.u32 [%rd1], %r1;"), &vec![0; threads as usize]);
    assert_eq!(results, Ok((0..threads).map(expected).collect()), "{body}");
}

#[test]
fn a_grid_sums_with_shuffles_shared_memory_and_an_atomic() {
    let fold = |by| format!("shfl.sync.down.b32 %r2, %r1, {by}, 31, -1; add.f32 %r1, %r1, %r2;");
    let warp_sum = [16, 8, 4, 2, 1].map(fold).concat();
    let body = format!(
        "mad.lo.u32 %r1, %ctaid.x, 96, %r0; cvt.rn.f32.u32 %r1, %r1; {warp_sum}
        setp.eq.u32 %p1, %laneid, 0; mad.lo.u32 %r3, %warpid, 4, sums; @%p1 st.shared.f32 [%r3], %r1;
        bar.sync 0;
        setp.ge.u32 %p2, %r0, 32; @%p2 ret;
        mov.f32 %r1, 0f00000000; setp.lt.u32 %p2, %r0, 3; mad.lo.u32 %r3, %r0, 4, sums; @%p2 ld.shared.f32 %r1, [%r3];
        {warp_sum} @%p1 red.global.add.f32 [%rd0], %r1;"
    );
    let device = Device::new();
    let total = device.upload(&[0f32]);
    device.launch(device.load(".shared .align 4 .b8 sums[12];", &body).unwrap(), 5, 96, total).unwrap();
    assert_eq!(device.download(total, 1), Ok(vec![(0..480).sum::<u32>() as f32]));
    let counts = [Counter::Shuffles, Counter::Barriers, Counter::GlobalAtomics].map(Counter::get);
    assert_eq!(counts, [5 * 4 * 5, 5 * 3, 5]);
}

#[test]
fn lanes_meet_again_after_a_loop_that_could_have_left_the_kernel() {
    // The loop has two back edges, and the code after it comes first in the text.
    let collatz = "add.u32 %r2, %r0, 1; mov.u32 %r1, 0; bra test;
        done: activemask.b32 %r3; popc.b32 %r3, %r3; mad.lo.u32 %r1, %r1, 100, %r3; bra end;
        test: setp.eq.u32 %p1, %r2, 1; @%p1 bra done;
        setp.eq.u32 %p1, %r2, 0; @%p1 bra panic;
        add.u32 %r1, %r1, 1; and.b32 %r3, %r2, 1; setp.eq.u32 %p1, %r3, 1; @%p1 bra odd;
        shr.u32 %r2, %r2, 1; bra test;
        odd: mad.lo.u32 %r2, %r2, 3, 1; bra test;
        panic: exit;
        end:";
    let steps = |n| std::iter::successors(Some(n), |&n| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
    check("", collatz, 40, |t| (steps(t + 1).count() as u32 - 1) * 100 + if t < 32 { 32 } else { 8 });
}

#[test]
fn lanes_exchange_values() {
    check("", "shfl.sync.up.b32 %r1, %r0, 3, 0, -1;", 32, |t| if t < 3 { t } else { t - 3 });
    check("", "shfl.sync.down.b32 %r1, %r0, 3, 0x181f, -1;", 32, |t| if t % 8 < 5 { t + 3 } else { t });
    check("", "shfl.sync.bfly.b32 %r1, %r0, 5, 31, -1;", 64, |t| t ^ 5);
    check("", "shfl.sync.idx.b32 %r1, %r0, 2, 0x101f, -1;", 32, |t| t / 16 * 16 + 2);
    check("", "shfl.sync.down.b32 %r1, %r0, 1, 31, 15;", 4, |t| if t < 3 { t + 1 } else { GARBAGE as u32 });
    check("", "setp.lt.u32 %p1, %r0, 3; vote.sync.ballot.b32 %r1, !%p1, -1;", 8, |_| 0xf8);
    check("", "shr.u32 %r2, %r0, 2; match.any.sync.b32 %r1, %r2, -1;", 32, |t| 15 << (t & !3));
    check("", "setp.lt.u32 %p1, %r0, 37; bar.red.popc.u32 %r1, 0, %p1;", 70, |_| 37);
    let in_fours = "and.b32 %r2, %r0, 28; shl.b32 %r2, 15, %r2; shfl.sync.bfly.b32 %r1, %r0, 1, 31, %r2;";
    check("", in_fours, 32, |t| t ^ 1);
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_have_exited() {
    check("", "setp.gt.u32 %p1, %r0, 9; @%p1 exit; bar.sync 0; mov.u32 %r1, 1;", 64, |t| (t <= 9).into());
}

#[test]
fn functions_recurse_and_are_called_through_pointers() {
    let functions = ".func (.param .b32 sum) triangle(.param .b32 n) {
            .reg .pred %p; .reg .b32 %n, %rest;
            ld.param.b32 %n, [n]; setp.eq.u32 %p, %n, 0; @%p bra end;
            { .param .b32 less; .param .b32 result; sub.u32 %rest, %n, 1; st.param.b32 [less], %rest;
              call (result), triangle, (less); ld.param.b32 %rest, [result]; }
            add.u32 %n, %n, %rest;
            end: st.param.b32 [sum], %n; ret;
        }
        .func (.param .b32 result) seven(.param .b32 n) { st.param.b32 [result], 7; ret; }
        .global .align 8 .u64 table[2] = {triangle, seven};";
    let body = "and.b32 %r2, %r0, 1; mad.wide.u32 %rd2, %r2, 8, table; ld.global.u64 %rd2, [%rd2];
        { .param .b32 n; .param .b32 result; st.param.b32 [n], %r0;
          type: .callprototype (.param .b32 _) _ (.param .b32 _);
          call (result), %rd2, (n), type; ld.param.b32 %r1, [result]; }
        activemask.b32 %r2; sub.u32 %r1, %r1, %r2;";
    check(functions, body, 32, |t| 1 + if t % 2 == 0 { (0..=t).sum() } else { 7 });
}

#[test]
fn variables_may_hold_unaligned_pointers() {
    let bytes: Vec<_> = (0..8).map(|byte| format!("{:#x}(generic(text)+1)", 0xffu64 << (8 * byte))).collect();
    let globals = format!(".const .b8 text[3] = {{5, 6}}; .global .align 8 .u8 pointer[8] = {{{}}};", bytes.join(","));
    let body = "ld.global.u64 %rd2, [pointer]; mad.wide.u32 %rd2, %r0, 1, %rd2; ld.u8 %r1, [%rd2];";
    check(&globals, body, 2, |t| [6, 0][t as usize]);
}

#[test]
fn malloc_gives_null_when_the_heap_is_full() {
    let body = "{ .param .b64 size; .param .b64 result; st.param.b64 [size], 1000000;
          call (result), malloc, (size); ld.param.b64 %rd2, [result]; }
        setp.ne.u64 %p1, %rd2, 0; @%p1 st.u32 [%rd2+999996], 1; bar.red.popc.u32 %r1, 0, %p1;";
    check(".extern .func (.param .b64 result) malloc(.param .b64 size);", body, 20, |_| 8);
}

#[test]
fn only_global_atomics_flush_subnormals() {
    check("", "red.global.add.f32 [%rd1], 0f00000001; ld.u32 %r1, [%rd1];", 1, |_| 0);
    let in_shared = "st.shared.u32 [x], 0; red.shared.add.f32 [x], 0f00000001; ld.shared.u32 %r1, [x];";
    check(".shared .f32 x;", in_shared, 1, |_| 1);
}

#[test]
fn instructions_are_right_at_their_edges() {
    for (body, expected) in [
        ("add.rp.f32 %r1, 0f3F800000, 0f00800000;", 0x3f80_0001),
        ("sub.rz.f32 %r1, 0f3F800000, 0f00800000;", 0x3f7f_ffff),
        ("mul.rz.f32 %r1, 0f7F000000, 0f7F000000;", f32::MAX.to_bits()),
        ("fma.rm.f32 %r1, 0f3F800001, 0f3F7FFFFE, 0f00000000;", 0x3f7f_ffff),
        ("cvt.rz.f32.u32 %r1, 16777219;", 16_777_218f32.to_bits()),
        ("cvt.rni.s32.f32 %r1, 0f40200000;", 2),
        ("cvt.rzi.u32.f32 %r1, 0fC0200000;", 0),
        ("cvt.sat.s8.s32 %r1, -300;", -128i32 as u32),
        ("min.f32 %r1, 0f7FC00000, 0f80000000;", 0x8000_0000),
        ("shr.s32 %r1, -8, 40;", u32::MAX),
        ("mul.hi.s32 %r1, -2, 0x40000000;", u32::MAX),
        ("bfe.s32 %r1, 0x80000000, 28, 8;", -8i32 as u32),
        ("bfi.b32 %r1, 0xab, 0x11111111, 4, 8;", 0x1111_1ab1),
        ("prmt.b32 %r1, 0x80, 0x55, 0x4801;", 0x55ff_8000),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r1, 5, 2;", 2),
        ("mov.b64 %rd2, {-1, 3}; mov.b64 {_, %r1}, %rd2;", 3),
    ] {
        check("", body, 1, |_| expected);
    }
}

#[test]
fn a_value_is_narrowed_in_a_scope_before_it_is_stored() {
    let body = ".local .b32 x; .reg .b16 %rs; mov.b64 %rd2, 0x1122334455667788; mov.b32 %r2, 0x1a2; mov.b16 %rs, 0x3b4;
        { .reg .b32 narrow0; cvt.u32.u64 narrow0, %rd2; st.local.b32 [x], narrow0; }
        { .reg .b16 narrow0; cvt.u8.u32 narrow0, %r2; st.local.b8 [x], narrow0; }
        { .reg .b16 narrow0; cvt.u8.u16 narrow0, %rs; st.local.b8 [x+1], narrow0; }
        ld.local.b32 %r1, [x];";
    check("", body, 2, |_| 0x5566_b4a2);
    let pair = "mov.b64 %rd2, 0x1234; { .reg .b16 narrow0; .reg .b16 narrow1; cvt.u8.u64 narrow0, %rd2;
        cvt.u8.u32 narrow1, %r0; st.v2.b8 [%rd1], {narrow0, narrow1}; } ld.b32 %r1, [%rd1];";
    check("", pair, 2, |t| t << 8 | 0x34);
}

#[test]
fn wide_atomics_carry_and_wrap() {
    let body = "red.global.add.u64 [%rd0], 0xffffffff; red.add.u64 [%rd0], 3;
        atom.global.add.u64 %rd2, [%rd0+8], -2; atom.add.u64 %rd2, [%rd0+16], 1; red.add.u64 [%rd0+24], %rd2;";
    let device = Device::new();
    let sums = device.upload(&[0i64; 4]);
    device.launch(device.load("", body).unwrap(), 3, 32, sums).unwrap();
    assert_eq!(device.download(sums, 4), Ok(vec![96 * 0x1_0000_0002i64, -192, 96, (0..96).sum()]));
}

#[test]
fn lanes_vote_and_agree() {
    let vote = |mode, below| {
        format!("setp.lt.u32 %p1, %r0, {below}; vote.sync.{mode}.pred %p2, %p1, -1; selp.u32 %r1, 1, 0, %p2;")
    };
    check("", &vote("all", 40), 64, |t| (t < 32).into());
    check("", &vote("any", 1), 64, |t| (t < 32).into());
    check("", &vote("uni", 1), 64, |t| (t >= 32).into());
    check("", "min.u32 %r2, %r0, 32; match.all.sync.b32 %r1, %r2, -1;", 64, |t| if t < 32 { 0 } else { u32::MAX });
    let in_high_bits = "min.u32 %r2, %r0, 32; mov.b64 %rd2, {7, %r2}; match.all.sync.b64 %r2|%p1, %rd2, -1;
        selp.u32 %r1, 1, 0, %p1;";
    check("", in_high_bits, 64, |t| (t >= 32).into());
}

#[test]
fn static_and_dynamic_shared_memory_lie_apart() {
    let globals = ".extern .shared .align 16 .b8 dynamic[]; .visible .shared .align 8 .b8 fixed[128];";
    let body = "ld.global.nc.u32 %r1, [%rd1];
        mad.lo.u32 %r2, %r0, 4, fixed; st.shared.u32 [%r2], %r1;
        mad.lo.u32 %r3, %r0, 4, dynamic; st.shared.u32 [%r3], %r0;
        bar.warp.sync -1;
        ld.shared.u32 %r2, [fixed+4]; cvta.shared.u64 %rd2, dynamic; ld.u32 %r3, [%rd2+124];
        add.u32 %r1, %r2, %r3; red.add.u32 [%rd1+128], %r1;";
    let device = Device::new();
    let data = device.upload(&[[100u32; 32], [0; 32]]);
    device.launch_sharing(device.load(globals, body).unwrap(), 2, 32, 128, data).unwrap();
    assert_eq!(device.download(data + 128, 32), Ok(vec![2 * 131u32; 32]));
}
