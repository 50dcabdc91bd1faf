//! A CUDA kernel that asks for a derivative, through clang and `ad-opt --emit=ptx`.

use std::process::{Command, Output, Stdio};

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use zymase_tests::assert_close;
use zymase_tests::dual::{Real, gradient};

use crate::driver::turn;
use crate::numbers;

const THREADS: usize = 128;

fn to_ptx(flags: &[&str]) -> Output {
    let mut clang = Command::new("clang-22");
    clang.args([
        "--cuda-device-only",
        "--cuda-gpu-arch=sm_70",
        "--cuda-feature=+ptx70",
        "-nocudainc",
        "-nocudalib",
        "-O2",
        "-g1",
        "-w",
    ]);
    clang.args(["-emit-llvm", "-S", "-o", "-", "tests/gpu/foreign.cu"]).args(flags).stdout(Stdio::piped());
    let mut clang = clang.spawn().expect("clang-22 is installed");
    let output =
        Command::new(env!("CARGO")).args(["ad-opt", "--emit=ptx"]).stdin(clang.stdout.take().unwrap()).output();
    assert!(clang.wait().unwrap().success());
    output.unwrap()
}

fn total<T: Real>(all: &[T]) -> T {
    let term = |i: usize| (0..1 + i % 40).fold(all[2 + i], |y, _| all[0] * y * y + all[1]);
    (1..THREADS).fold(term(0), |sum, i| sum + term(i))
}

#[test]
fn threads_share_a_shadow() {
    let (output, _turn) = (to_ptx(&[]), turn());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let context = CudaContext::new(0).unwrap();
    let module = context.load_module(Ptx::from_src(String::from_utf8(output.stdout).unwrap())).unwrap();
    let (stream, kernel) = (context.default_stream(), module.load_function("gradient").unwrap());
    let all = [vec![0.6, 0.3], numbers(THREADS)].concat();
    let [weights, x] = [&all[..2], &all[2..]].map(|part| stream.clone_htod(part).unwrap());
    let [mut d_weights, mut dx] = [2, THREADS].map(|length| stream.alloc_zeros::<f64>(length).unwrap());
    let shape = LaunchConfig { grid_dim: (2, 1, 1), block_dim: (64, 1, 1), shared_mem_bytes: 0 };
    unsafe { stream.launch_builder(&kernel).arg(&weights).arg(&mut d_weights).arg(&x).arg(&mut dx).launch(shape) }
        .unwrap();
    assert_close(&[&d_weights, &dx].map(|part| stream.clone_dtoh(part).unwrap()), &gradient(total, &all));
}

#[test]
fn a_barrier_inside_the_derivative_is_refused() {
    let output = to_ptx(&["-DMEETS"]);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && message.contains("meet at a barrier") && message.contains("foreign.cu:13"),
        "{message}"
    );
}
