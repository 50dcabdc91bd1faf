//! A matrix product is differentiated whole, by more calls of the same library.

use crate::harness::*;

/// `@product(alpha, a, b, beta, c)` is of 2 by 2 matrices, of which `b` lies by columns. `c` starts as `x[2..]`.
fn multiplying(code: &str) -> Loss {
    Loss::new(&format!(
        "
        def @library[kind=Model](m: i64, k: i64, n: i64,
            alpha: f64, a: *f64, ra: i64, ca: i64, b: *f64, rb: i64, cb: i64,
            beta: f64, c: *f64, rc: i64, cc: i64, extra: i64, kernel: i64, tangents: i64) {{
            for i in 0..m {{
                for j in 0..n {{
                    sum = 0.0
                    for p in 0..k {{ sum += a[i * ra + p * ca] * b[p * rb + j * cb] }}
                    c[i * rc + j * cc] = alpha * sum + beta * c[i * rc + j * cc]
                }}
            }}
        }}
        def @pack(to: *f64, lines: i64, length: i64, from: *f64, line: i64, step: i64) {{
            for i in 0..lines {{ for j in 0..length {{ to[i * length + j] = from[i * line + j * step] }} }}
        }}
        def @product(alpha: f64, a: *f64, b: *f64, beta: f64, c: *f64) {{
            call[primitive=Product(float:F64,product:@library,pack:@pack)] @library(
                2, 2, 2, alpha, a, 2, 1, b, 1, 2, beta, c, 2, 1, 0, 0, 0)
        }}
        c = stack[size=32]()
        copy(c, x + 2, 32)
        other = stack[size=32]()
        for i in 0..4 {{ other[i] = i as f64 - 0.5 }}
        {code}
        return c[0] + c[1] * c[2] + sin(c[3])"
    ))
    .check()
}

/// How many products the reverse derivative adds, and how many factors it copies.
fn added(loss: &Loss) -> [usize; 2] {
    let derivative = loss.derivative(Way::REVERSE);
    [derivative.count(|op| matches!(op, Op::CallStrided { .. })), derivative.count(|op| matches!(op, Op::CallRule(_)))]
}

#[test]
fn each_active_factor_costs_one_more_product_and_the_old_result_another() {
    assert_eq!(added(&multiplying("@product(2.0, x, x + 1, 0.5, c)")), [3, 0]);
    assert_eq!(added(&multiplying("@product(2.0, other, x, 0.0, c)")), [2, 1]);
}

#[test]
fn a_factor_that_is_overwritten_later_is_copied() {
    let loss = multiplying(
        "
        copy(other, x, 32)
        @product(1.0, x + 1, other, 1.0, c)
        other[1] = 9.0",
    );
    assert_eq!(added(&loss), [3, 1]);
}

#[test]
fn an_active_scalar_leaves_the_product_to_its_model() {
    assert_eq!(added(&multiplying("@product(x[5], x, x + 1, 0.5, c)")), [0, 0]);
}

#[test]
fn a_gpu_runs_the_model_whose_additions_can_be_atomic() {
    let gpu = Way { processor: zymase_core::options::Processor::Gpu, ..Way::BATCH };
    let loss = multiplying("@product(2.0, x, x + 1, 0.5, c)").only(&[gpu]).check();
    assert_eq!(loss.derivative(gpu).count(|op| matches!(op, Op::CallStrided { .. })), 0);
}
