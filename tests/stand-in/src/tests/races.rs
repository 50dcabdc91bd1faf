//! Races in global memory, what only looks like one, and the order of atomics.

use super::*;
use crate::card::address::Extent;
use crate::card::memory::{Kind, Memory};
use crate::card::status::*;
use crate::machine::{self, Launch};
use std::collections::HashSet;

/// Threads 0, 1, 2 and 32 have `%p0`, `%p1`, `%p2` and `%p3`. `%rd1` is each thread's own word in its block.
const THREADS: &str = "setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p1, %r0, 1; setp.eq.u32 %p2, %r0, 2;
    setp.eq.u32 %p3, %r0, 32;";

#[track_caller]
fn expect(expected: Status, blocks: u32, body: &str) {
    let device = Device::new();
    let kernel = device.load(HEAP, &format!("{THREADS} {body}")).unwrap();
    device.launch(kernel, blocks, 64, device.upload(&[0u32; 64])).unwrap();
    assert_eq!(cuCtxSynchronize(), expected, "{body}");
}

#[test]
fn unordered_threads_race() {
    for (blocks, body) in [
        (1, "@%p0 st.u32 [%rd0], 1; @%p1 st.u32 [%rd0], 1;"),
        (1, "@%p0 st.u32 [%rd0], 1; @%p3 ld.global.nc.u32 %r1, [%rd0];"),
        (1, "setp.lt.u32 %p4, %r0, 2; @%p4 st.global.u32 [%rd0], %r0;"),
        (1, "@%p3 exit; ld.u32 %r1, [%rd0]; @%p0 st.u32 [%rd0], 1;"),
        (1, "red.add.u32 [%rd0], 1; @%p0 ld.u32 %r1, [%rd0];"),
        (1, "@%p0 st.volatile.u32 [%rd0], 1; @%p1 st.u32 [%rd0], 2;"),
        (1, "@%p0 st.v2.u64 [%rd0], {1, 2}; @%p1 ld.u8 %r1, [%rd0+15];"),
        (1, "@%p0 st.u32 [%rd0], 1; bar.warp.sync -1; @%p3 ld.u32 %r1, [%rd0];"),
        (1, "@%p0 st.u32 [%rd0], 1; shfl.sync.idx.b32 %r1, %r0, 0, 31, -1; @%p1 ld.u32 %r1, [%rd0];"),
        (1, "@%p0 st.u32 [%rd0], 1; setp.lt.u32 %p4, %r0, 2; @%p4 bar.warp.sync 3; @%p2 ld.u32 %r1, [%rd0];"),
        (1, "ld.u32 %r1, [%rd0]; bar.warp.sync -1; @%p0 st.u32 [%rd0], 1;"),
        (2, "bar.sync 0; st.u32 [%rd1], 1; bar.sync 0;"),
    ] {
        expect(Err(LAUNCH_FAILED), blocks, body);
    }
}

#[test]
fn ordered_or_separate_threads_do_not() {
    let passed_on = "@%p0 st.u32 [%rd0], 1; or.pred %p4, %p0, %p1; @%p4 bar.warp.sync 3;
        or.pred %p4, %p1, %p2; @%p4 bar.warp.sync 6; @%p2 st.u32 [%rd0], 2;";
    for (blocks, body) in [
        (1, "ld.u32 %r1, [%rd1]; st.u32 [%rd1], %r0; red.add.u32 [%rd1], 1; ld.u32 %r1, [%rd1];"),
        (1, "mad.wide.u32 %rd2, %r0, 1, %rd0; st.u8 [%rd2], 1;"),
        (1, "@%p0 st.u32 [%rd0], 1; bar.sync 0; ld.u32 %r1, [%rd0]; bar.sync 0; @%p3 st.u32 [%rd0], 2;"),
        (1, "st.u32 [%rd1], 1; bar.warp.sync -1; xor.b64 %rd2, %rd1, 4; ld.u32 %r1, [%rd2];"),
        (1, passed_on),
        (3, "ld.u32 %r1, [%rd0]; ld.volatile.u32 %r1, [%rd0];"),
        (3, "ld.volatile.u32 %r1, [%rd0]; st.volatile.u32 [%rd0], 1; atom.exch.b32 %r1, [%rd0], 2;"),
        (3, "ld.u32 %r1, [%rd0]; atom.cas.b32 %r1, [%rd0], %r1, 1;"),
        // So many blocks are freed that their addresses come back.
        (1100, &format!("{} st.u32 [%rd2], 1; {FREE}", malloc(4))),
    ] {
        expect(Ok(()), blocks, body);
    }
}

#[test]
fn launches_do_not_race_with_each_other() {
    let device = Device::new();
    let data = device.upload(&[0u32; 3]);
    for body in ["st.u32 [%rd1], 1;", "st.u32 [%rd1+4], 2;"] {
        device.launch(device.load("", body).unwrap(), 1, 2, data).unwrap();
    }
    assert_eq!(device.download(data, 3), Ok(vec![1u32, 2, 2]));
}

#[test]
fn a_race_names_both_threads_and_the_place() {
    let mut memory = Memory::new(0, 1 << 20);
    let address = memory.allocate(Kind::Buffer, Extent { size: 4, align: 256 }).unwrap();
    let text = ".version 7.0 .target sm_70 .address_size 64 .entry test(.param .u64 data) {
        .reg .pred %p; .reg .b32 %r; .reg .b64 %rd; ld.param.u64 %rd, [data]; setp.eq.u32 %p, %tid.x, 1;
        @%p ld.u32 %r, [%rd];
        @!%p st.u32 [%rd], 1; }";
    let module = crate::ptx::load(text, &mut memory).ok().unwrap();
    let argument = address.to_le_bytes();
    let launch = Launch {
        module: &module,
        kernel: 0,
        needs: &module.needs(0),
        grid_size: [1; 3],
        block_size: [2, 1, 1],
        dynamic_shared_bytes: 0,
        multiprocessors: 1,
        resident_blocks: 1,
        stack_bytes: 0,
        arguments: vec![&argument],
    };
    let expected = format!(
        "kernel test, PTX line 4 in test, block [0, 0, 0], thread [0, 0, 0]: write of 4 bytes at global address \
        {address:#x}: a race with the read at PTX line 3 by block [0, 0, 0], thread [1, 0, 0]"
    );
    assert_eq!(machine::run(&launch, &mut memory).unwrap_err().cause, expected);
}

#[test]
fn atomics_land_in_another_order_at_each_launch() {
    let device = Device::new();
    let body = "setp.ne.u32 %p1, %laneid, 0; @%p1 exit; atom.add.u32 %r1, [%rd0], 1;
        add.u32 %r2, %ctaid.x, %warpid; mad.wide.u32 %rd2, %r1, 4, %rd0; st.u32 [%rd2+4], %r2;";
    let kernel = device.load("", body).unwrap();
    for (blocks, threads) in [(12, 32), (1, 12 * 32)] {
        let order = |_| {
            let data = device.upload(&[0u32; 13]);
            device.launch(kernel, blocks, threads, data).unwrap();
            device.download::<u32>(data + 4, 12).unwrap()
        };
        let orders: HashSet<_> = (0..8).map(order).collect();
        assert!(orders.len() > 4, "{orders:?}");
        assert!(orders.iter().all(|order| (0..12).all(|number| order.contains(&number))), "{orders:?}");
    }
}
