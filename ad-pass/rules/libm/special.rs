//! Functions that the crate computes piece by piece, with constants at their zeros. They get the derivatives of C's.

use crate::zymase_rules::floats::{follow, follow_in, lgamma, scalar, tgamma, wide};

unsafe extern "C" {
    safe fn jn(order: i32, x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn yn(order: i32, x: f64) -> f64;
}

#[rule(of = "lgamma_r::lgamma_r", given(x))]
pub fn log_gamma(x: f64) -> Option<impl FnOnce((f64, i32)) -> (f64, i32)> {
    Some(move |(value, sign)| (follow(value, lgamma(x)), sign))
}

#[rule(of = "lgammaf_r::lgammaf_r", given(x))]
pub fn narrow_log_gamma(x: f32) -> Option<impl FnOnce((f32, i32)) -> (f32, i32)> {
    Some(move |(value, sign): (f32, i32)| (follow(value.into(), lgamma(x.into())) as f32, sign))
}

#[rule(of = "tgamma::tgamma", given(x))]
pub fn gamma(x: f64) -> Option<impl FnOnce(f64) -> f64> {
    scalar(move || tgamma(x))
}

#[rule(of = "j0::j0", given(0, x))]
#[rule(of = "j0f::j0f", given(0, x))]
#[rule(of = "j1::j1", given(1, x))]
#[rule(of = "j1f::j1f", given(1, x))]
#[rule(of = "jn::jn", given(n, x))]
#[rule(of = "jnf::jnf", given(n, x))]
pub fn first_kind<T>(order: i32, x: T) -> Option<impl FnOnce(T) -> T> {
    scalar(move || jn(order, wide(&x)))
}

#[rule(of = "j0::y0", given(0, x))]
#[rule(of = "j0f::y0f", given(0, x))]
#[rule(of = "j1::y1", given(1, x))]
#[rule(of = "j1f::y1f", given(1, x))]
#[rule(of = "jn::yn", given(n, x))]
#[rule(of = "jnf::ynf", given(n, x))]
pub fn second_kind<T>(order: i32, x: T) -> Option<impl FnOnce(T) -> T> {
    scalar(move || yn(order, wide(&x)))
}

#[rule(of = "remquo::remquo", given(x, y))]
#[rule(of = "remquof::remquof", given(x, y))]
pub fn remainder_and_quotient<T>(x: T, y: T) -> Option<impl FnOnce((T, i32)) -> (T, i32)> {
    Some(move |(mut value, quotient)| {
        follow_in(&mut value, remainder(wide(&x), wide(&y)));
        (value, quotient)
    })
}
