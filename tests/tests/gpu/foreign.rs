//! CUDA kernels that ask for derivatives, through clang and `ad-opt --emit=ptx`.
//!
//! If `ZYMASE_TEST_PTX` names a folder, the PTX is kept there, and a later run needs neither tool.

use std::f64::consts::PI;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use cudarc::driver::{CudaContext, DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use zymase_tests::dual::{Real, gradient, hessian};
use zymase_tests::{assert_close, assert_within};

use crate::driver::{gpu, is_real, turn};
use crate::numbers;

const WEIGHTS: [f64; 4] = [0.6, 0.3, 1.5, 0.8];
/// After this many threads, the terms repeat.
const PERIOD: usize = 12;

static PTX: LazyLock<String> = LazyLock::new(|| {
    let Some(folder) = env::var_os("ZYMASE_TEST_PTX") else { return compile() };
    let file = Path::new(&folder).join("foreign.ptx");
    if !file.exists() {
        fs::create_dir_all(folder).unwrap();
        fs::write(&file, compile()).unwrap();
    }
    fs::read_to_string(file).unwrap()
});

fn compile() -> String {
    let flags = "--cuda-device-only --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70 -nocudainc -nocudalib -g1 -w \
                 -O2 -Xclang -disable-llvm-passes -emit-llvm -S -o - tests/gpu/foreign.cu";
    let clang = Command::new("clang-22").args(flags.split_whitespace()).stdout(Stdio::piped()).spawn();
    let mut clang = clang.expect("clang-22 is installed");
    let mut ad_opt = Command::new(env!("CARGO"));
    // Someone else's kernel has no slow path.
    ad_opt.env_remove("ZYMASE_FORCE_FALLBACK");
    let output = ad_opt.args(["ad-opt", "--emit=ptx"]).stdin(clang.stdout.take().unwrap()).output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(clang.wait().unwrap().success() && output.status.success() && !messages.contains("warning"), "{messages}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a kernel on copies of the arrays, and returns what they hold afterwards.
fn launch<T: DeviceRepr + Clone + Default, const N: usize>(
    name: &str,
    threads: usize,
    arrays: [&[T]; N],
) -> [Vec<T>; N] {
    let (ptx, _turn) = (Ptx::from_src(PTX.as_str()), turn());
    let context = CudaContext::new(0).unwrap();
    let (stream, kernel) = (context.default_stream(), context.load_module(ptx).unwrap().load_function(name).unwrap());
    let mut arrays = arrays.map(|array| stream.clone_htod(array).unwrap());
    let block = threads.min(96);
    assert_eq!(threads % block, 0);
    let mut call = stream.launch_builder(&kernel);
    for array in &mut arrays {
        call.arg(array);
    }
    let (grid_dim, block_dim) = (((threads / block) as u32, 1, 1), (block as u32, 1, 1));
    unsafe { call.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }.unwrap();
    arrays.map(|array| stream.clone_dtoh(&array).unwrap())
}

/// On a card, enough to race on many processors. Their shadows must fit in the 8 MB that its heap has by default.
fn many_threads() -> usize {
    if is_real() { 96 * 128 } else { 96 * 2 }
}

#[test]
fn threads_share_a_shadow() {
    // Some of these have a tape on the heap.
    let threads = many_threads().min(96 * 40);
    let (x, zeros) = (numbers(threads), vec![0.0; threads]);
    let [_, d_weights, _, dx] = launch("gradient", threads, [&WEIGHTS[..2], &[0.0; 2], &x, &zeros]);
    let slopes = |i: usize| {
        gradient(|p| (0..1 + i % 40).fold(p[2], |y, _| p[0] * y * y + p[1]), &[WEIGHTS[0], WEIGHTS[1], x[i]])
    };
    let slopes: Vec<_> = (0..threads).map(slopes).collect();
    assert_within(&d_weights, &[0, 1].map(|at| slopes.iter().map(|it| it[at]).sum()), 1e-10);
    assert_within(&dx, &slopes.iter().map(|it| it[2]).collect::<Vec<_>>(), 1e-10);
}

/// The sum of all threads' terms.
fn total<T: Real>(w: &[T]) -> T {
    let term = |i: usize| w[0] * w[0] * w[1 + i % 3] + w[..1 + i % 4].iter().copied().product::<T>();
    (0..PERIOD).map(term).sum::<T>() * (many_threads() / PERIOD) as f64
}

#[test]
fn a_batch_shares_its_shadows() {
    let [_, first, second] = launch("batch", many_threads(), [&WEIGHTS, &[0.0; 4], &[0.0; 4]]);
    assert_within(&first, &gradient(total, &WEIGHTS), 1e-10);
    assert_within(&second, &gradient(|w| total(w) * 3.0, &WEIGHTS), 1e-10);
}

#[test]
fn both_levels_of_a_second_derivative_share_their_shadows() {
    let v = [1.0, 0.5, 2.0, 0.25];
    let product = hessian(total, &WEIGHTS).into_iter().map(|row| row.iter().zip(v).map(|(h, v)| h * v).sum()).collect();
    let expected = [WEIGHTS.to_vec(), v.to_vec(), gradient(total, &WEIGHTS), product].concat();
    for name in ["forward_over_reverse_double", "reverse_over_reverse_double", "reverse_over_local"] {
        assert_within(&launch(name, many_threads(), [&WEIGHTS, &v, &[0.0; 4], &[0.0; 4]]), &expected, 1e-10);
    }
    let [weights, v] = [WEIGHTS, v].map(|wide| wide.map(|it| it as f32));
    for name in ["forward_over_reverse_float", "reverse_over_reverse_float"] {
        assert_within(&launch(name, many_threads(), [&weights, &v, &[0.0; 4], &[0.0; 4]]), &expected, 1e-4);
    }
}

#[test]
fn special_functions_need_no_library() {
    let x = 0.8_f64;
    let bessel = |order: f64| {
        let angles = (0..64).map(|step| (f64::from(step) + 0.5) * PI / 64.0);
        angles.map(|angle| (order * angle - x * angle.sin()).cos()).sum::<f64>() / 64.0
    };
    let wide = [
        [x.sin(), x.cos()],
        [x.powf(x), x.powf(x) * (x.ln() + 1.0)],
        [x.cbrt(), x.cbrt() / (3.0 * x)],
        [x.exp(), x.exp()],
        [x.sqrt(), 0.5 / x.sqrt()],
        [x.powf(-0.5), -0.5 * x.powf(-1.5)],
        [x.powi(-3), -3.0 * x.powi(-4)],
        [x, 1.0],
        [x.sin() * x.cos(), (2.0 * x).cos()],
        [(3.0 * x - 2.0) * 2.0, 6.0],
        [bessel(0.0), -bessel(1.0)],
    ];
    let narrow = [[x.tanh(), x.cosh().powi(-2)], [x.ln() / x, (1.0 - x.ln()) / (x * x)]];
    let [_, values, slopes] = launch("specials", 13, [&[x; 13], &[0.0; 13], &[0.0; 13]]);
    let found: Vec<[f64; 2]> = values.into_iter().zip(slopes).map(Into::into).collect();
    assert_within(&found[..wide.len()], wide.as_flattened(), 1e-12);
    assert_within(&found[wide.len()..], narrow.as_flattened(), 1e-5);
}

#[test]
fn a_remainder_is_exact() {
    let (x, periods) = ([1.0, -7.5, 1e30, 0.3], [0.1, 2.0, 3.7, f64::INFINITY]);
    let [_, _, wide, narrow, slopes] = launch("remainders", 4, [&x, &periods, &[0.0; 4], &[0.0; 4], &[0.0; 4]]);
    for (i, (x, period)) in x.into_iter().zip(periods).enumerate() {
        assert_eq!([wide[i], narrow[i], slopes[i]], [x % period, (x as f32 % period as f32).into(), x % period + x]);
    }
}

#[test]
fn atomics_work_on_locals() {
    let threads = many_threads();
    let [slopes, count] = launch("counts", threads, [&vec![0.0_f64; threads], &[0.0]]);
    assert_eq!(slopes, [15.0, 12.0].repeat(threads / 2));
    // The kernel takes these bytes for an integer.
    assert_eq!(count[0].to_bits(), 5 * threads as u64 / 2);
}

#[test]
#[ignore = "the next test starts it"]
fn child() {
    for (is_same, slope) in [(0.0, 7.0), (1.0, 3.0)] {
        println!("the same: {is_same}");
        let [_, dx, ..] = launch("captures", 192, [&[2.0, 3.0], &[0.0; 2], &[5.0, 7.0], &[is_same]]);
        assert_close(&dx, &[192.0 * slope, 0.0]);
    }
    let slopes = gpu().map(64, (), |i, ()| {
        let (model, other) = ([2.0, i as f64], [3.0, 1.0 + i as f64]);
        let innocent = zymase::grad(|m: &[f64; 2]| m[0] * other[1], &model);
        innocent[0] + zymase::grad(|m: &[f64; 2]| m[0] * model[1], &model)[0] // the capture
    });
    assert_eq!(slopes.get(5), 11.0);
    let on_host = zymase::grad(|x: &zymase::gpu::Buffer<f64>| x.get(0) * slopes.get(5), &slopes); // the capture
    assert_eq!(on_host.get(0), 11.0);
}

/// In a CUDA kernel, in a term and on the host. A kernel prints to standard output.
#[test]
fn a_capture_of_the_argument_is_warned_of_once() {
    LazyLock::force(&PTX);
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args(["--ignored", "--nocapture", "--exact", "foreign::child"]).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let (_, later) = text.split_once("the same: 1").unwrap_or_default();
    assert!(output.status.success() && text.matches("warning: the loss reads its own argument").count() == 3, "{text}");
    for (name, source) in [("foreign.cu", include_str!("foreign.cu")), ("foreign.rs", include_str!("foreign.rs"))] {
        let mut lines = (1..).zip(source.lines()).filter(|(_, line)| line.ends_with("// the capture"));
        assert!(lines.all(|(number, _)| later.contains(&format!("{name}:{number}:"))), "{text}");
    }
}
