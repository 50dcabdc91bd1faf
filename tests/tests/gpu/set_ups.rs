//! Machines with other drivers, libraries and launchers. Each is a new process on the stand-in.

use std::env;
use std::process::Command;

use zymase::gpu::Device;

use crate::driver::{is_real, on_stand_in};
use crate::{matrices, workspace};

const CASE: &str = "ZYMASE_GPU_CASE";

#[test]
#[ignore = "the other tests start it"]
fn child() {
    match (env::var(CASE).as_deref(), Device::gpu()) {
        (_, Err(error)) => println!("error: {error}"),
        (Ok("matrices"), _) => (matrices::check_products(), matrices::check_spectral_norms()).0,
        (Ok("tapes"), _) => workspace::check_chains(600, 8, 600),
        #[cfg(feature = "mpi")]
        (Ok("ranks"), Ok(on)) => {
            let world = zymase::mpi::world();
            let share = on.upload(&world.share(5).map(|i| i as f64).collect::<Vec<_>>());
            let loss = |x: &zymase::gpu::Buffer<f64>| {
                world.all_reduce(&on.sum(share.len(), (x, &share), |i, (x, share)| x[0] * share[i])).powi(2)
            };
            zymase_tests::assert_close(&world.value_and_grad(loss, &on.upload(&[2.0])), &[400.0, 400.0]);
            println!("rank {} has gpu:{}", world.rank(), on.number().unwrap());
        }
        (_, Ok(on)) => println!("error: {}", on.try_upload(&vec![0_u8; 3 << 20]).unwrap_err()),
    }
}

#[track_caller]
fn expect(launcher: &str, libraries: usize, variables: &[(&str, &str)], words: &[&str]) -> String {
    let program = env::current_exe().unwrap();
    let mut line = launcher.split_whitespace().map(std::ffi::OsStr::new).chain([program.as_os_str()]);
    let mut command = Command::new(line.next().unwrap());
    command.args(line).args(["--ignored", "--nocapture", "--exact", "set_ups::child"]);
    let output = on_stand_in(&mut command, libraries).envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && words.iter().all(|word| text.contains(word)), "expected {words:?} in:\n{text}");
    text
}

#[test]
fn drivers_that_cannot_serve() {
    expect("", 3, &[("ZYMASE_STAND_IN_DEVICES", "0")], &["the driver sees no GPU"]);
    expect("", 3, &[("ZYMASE_STAND_IN_VERSION", "11020")], &["for CUDA 11.2: update"]);
    expect("", 3, &[("ZYMASE_STAND_IN_VERSION", "0")], &["or is the toolkit's stub"]);
    let little = [("ZYMASE_STAND_IN_MEMORY", "2097152")];
    expect("", 3, &little, &["gpu:0 (", "out of memory: 3145728 bytes were asked for, and 15"]);
}

#[test]
fn libraries_that_load_but_do_not_start() {
    // A real machine has other versions, which would not know the stand-in for a driver.
    if !is_real() {
        let variables = [(CASE, "matrices"), ("ZYMASE_STAND_IN_LIBRARIES_FAIL", "1")];
        let text = expect("", 3, &variables, &["cuBLAS (libcublas.so.13) does not start", "cuSOLVER (libcusolver"]);
        assert_eq!(text.matches("computed on the host").count(), 2);
    }
}

/// Its two blocks would take 16 MB.
#[test]
fn a_launch_goes_in_pieces_that_fit_the_memory() {
    expect("", 3, &[(CASE, "tapes"), ("ZYMASE_STAND_IN_MEMORY", "14000000")], &["test result: ok"]);
}

/// The loader would find a real machine's own libraries.
#[test]
fn missing_libraries() {
    if !is_real() && !std::path::Path::new("/dev/nvidiactl").exists() {
        expect("", 0, &[], &["libcuda.so.1) was not found"]);
        let text = expect("", 1, &[(CASE, "matrices")], &["cuBLAS was not found", "cuSOLVER was not found"]);
        assert_eq!(text.matches("computed on the host").count(), 2);
    }
}

#[cfg(feature = "mpi")]
#[test]
fn each_rank_takes_its_own_card() {
    use zymase_tests::launcher::{AS_ROOT, MPIRUN};

    let (two, variables) = (format!("{MPIRUN} -n 2"), [AS_ROOT[0], AS_ROOT[1], (CASE, "ranks")]);
    let all_visible = expect(&two, 3, &variables, &["rank 0 has gpu:0", "rank 1 has gpu:1"]);
    let program = env::current_exe().unwrap();
    let first = format!("{} --ignored --nocapture --exact set_ups::child", program.display());
    let scheduled = format!("{MPIRUN} -n 1 env CUDA_VISIBLE_DEVICES=1 {first} : -n 1 env CUDA_VISIBLE_DEVICES=0");
    let one_each = expect(&scheduled, 3, &variables, &["rank 0 has gpu:0", "rank 1 has gpu:0"]);
    assert!(!all_visible.contains("warning") && !one_each.contains("warning"), "{all_visible}{one_each}");
    expect(&format!("{MPIRUN} -n 3"), 3, &variables, &["warning: ranks [0, 2] share the GPU"]);
}
