//! `std::arch` float vectors. Each kernel is compared with its closed form.

use std::arch::x86_64::*;

use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn sse_arithmetic_shuffles_and_roots() {
    // SAFETY: every x86-64 has SSE, and the load reads the four floats of `x`.
    let norm = |x: &[f32; 4]| unsafe {
        let lanes = _mm_loadu_ps(x.as_ptr());
        let squares = _mm_mul_ps(lanes, lanes);
        let halves = _mm_add_ps(squares, _mm_movehl_ps(squares, squares));
        _mm_cvtss_f32(_mm_sqrt_ss(_mm_add_ss(halves, _mm_shuffle_ps::<1>(halves, halves))))
    };
    assert_close(&grad(norm, &[2.0, -2.0, 2.0, -2.0]), &[0.5, -0.5, 0.5, -0.5]);
}

#[test]
fn sse_masks_signs_and_extremes() {
    // SAFETY: every x86-64 has SSE, and the load and the store each cover an array of four floats.
    let loss = |x: &[f32; 4]| unsafe {
        let lanes = _mm_loadu_ps(x.as_ptr());
        let negative = _mm_cmplt_ps(lanes, _mm_setzero_ps());
        let leaky =
            _mm_or_ps(_mm_and_ps(negative, _mm_mul_ps(lanes, _mm_set1_ps(0.25))), _mm_andnot_ps(negative, lanes));
        let magnitude = _mm_andnot_ps(_mm_set1_ps(-0.0), leaky);
        let mut clamped = [0.0; 4];
        _mm_storeu_ps(clamped.as_mut_ptr(), _mm_max_ps(_mm_min_ps(magnitude, _mm_set1_ps(5.0)), _mm_set1_ps(0.5)));
        clamped.iter().sum::<f32>()
    };
    assert_close(&grad(loss, &[2.0, -4.0, 9.0, -1.0]), &[1.0, -0.25, 0.0, 0.0]);
}

#[target_feature(enable = "avx,fma")]
fn avx_sum_of_cubed_positives(x: &[f64]) -> f64 {
    let mut sums = _mm256_setzero_pd();
    for chunk in x.chunks_exact(4) {
        // SAFETY: the chunk holds four floats.
        let lanes = unsafe { _mm256_loadu_pd(chunk.as_ptr()) };
        let positive = _mm256_blendv_pd(lanes, _mm256_setzero_pd(), lanes);
        sums = _mm256_fmadd_pd(_mm256_mul_pd(positive, positive), positive, sums);
    }
    let pairs = _mm256_hadd_pd(sums, sums);
    _mm_cvtsd_f64(_mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd::<1>(pairs)))
}

#[test]
fn an_avx_kernel_chosen_at_run_time() {
    let loss = |x: &[f64]| {
        if is_x86_feature_detected!("avx") && is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both features.
            unsafe { avx_sum_of_cubed_positives(x) }
        } else {
            x.iter().map(|x| x.max(0.0).powi(3)).sum()
        }
    };
    let x = [1.0, -2.0, 3.0, 4.0, -5.0, 6.0, 7.0, -8.0];
    assert_close(&grad(loss, &x[..]), &[3.0, 0.0, 27.0, 48.0, 0.0, 108.0, 147.0, 0.0]);
}
