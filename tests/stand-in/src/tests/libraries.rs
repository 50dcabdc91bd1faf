//! Matrix products and decompositions.

use super::Device;
use crate::card::status::Out;
use crate::libraries::blas::*;
use crate::libraries::solver::*;

#[test]
fn a_product_transposes_strides_and_ignores_what_zero_multiplies() {
    let device = Device::new();
    let handle = unsafe { Box::from_raw(Out::receive(|out| cublasCreate_v2(out)).unwrap()) };
    let (a, b) = (device.upload(&[1f32, 2., 3., 9., 4., 5., 6.]), device.upload(&[1f32, 10., 100.]));
    let c = device.upload(&[f32::NAN; 2]);
    let gemm = |stride_a| cublasSgemm_v2(Some(&handle), 1, 0, 2, 1, 3, Some(&2.), a, stride_a, b, 3, Some(&0.), c, 2);
    assert!(gemm(2).is_err());
    gemm(4).unwrap();
    assert_eq!(device.download(c, 2), Ok(vec![642f32, 1308.]));
}

#[test]
fn a_decomposition_has_orthonormal_factors_at_any_rank() {
    const M: usize = 7;
    const N: usize = 4;
    let device = Device::new();
    let handle = unsafe { Box::from_raw(Out::receive(|out| cusolverDnCreate(out)).unwrap()) };
    let (m, n) = (M as i32, N as i32);
    let length = Out::receive(|out| cusolverDnDgesvd_bufferSize(Some(&handle), m, n, out)).unwrap();
    for rank in 0..=N {
        let element =
            |i: usize, j: usize| (1..=rank).map(|r| ((r * r * i) as f64).cos() * ((r * j + 1) as f64).sin()).sum();
        let matrix: Vec<f64> = (0..M * N).map(|index| element(index % M, index / M)).collect();
        let [s, u, vt, work] = [N, M * N, N * N, length as usize].map(|length| device.upload(&vec![0f64; length]));
        let (a, info) = (device.upload(&matrix), device.upload(&[-1i32]));
        let gesvd =
            |m, n| cusolverDnDgesvd(Some(&handle), b'S', b'S', m, n, a, m, s, u, m, vt, n, work, length, 0, info);
        assert!(gesvd(n, m).is_err());
        gesvd(m, n).unwrap();
        assert_eq!(device.download(info, 1), Ok(vec![0i32]));
        let [s, u, vt] =
            [(s, N), (u, M * N), (vt, N * N)].map(|(at, length)| device.download::<f64>(at, length).unwrap());
        assert!(s.is_sorted_by(|a, b| a >= b) && s[N - 1] >= 0.0);
        let sums_to = |expected: f64, count, term: &dyn Fn(usize) -> f64| {
            assert!(((0..count).map(term).sum::<f64>() - expected).abs() < 1e-14, "rank {rank}");
        };
        for j in 0..N {
            (0..M).for_each(|i| sums_to(element(i, j), N, &|k| u[k * M + i] * s[k] * vt[j * N + k]));
            (0..N).for_each(|i| sums_to((i == j).into(), M, &|k| u[i * M + k] * u[j * M + k]));
            (0..N).for_each(|i| sums_to((i == j).into(), N, &|k| vt[i * N + k] * vt[j * N + k]));
        }
    }
}
