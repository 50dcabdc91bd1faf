//! A float's bits keep their derivative while they only move or change sign. Anything else is refused if it matters.

use crate::harness::*;

const AWAY_FROM_ZERO: [[f64; 2]; 2] = [[2.0, 3.0], [-2.0, 0.5]];

fn from_bits(bits: &str) -> Loss {
    Loss::new(&format!(
        "
        bits = reinterpret(x[0]):i64
        return reinterpret({bits}):f64 * x[1] ; blamed"
    ))
}

#[test]
fn tricks_with_the_sign_bit() {
    from_bits("xor(bits, 0x8000000000000000)").check_against(|x| [-x[1], -x[0]]).says("slow path");
    from_bits("and(bits, 0x7fffffffffffffff)").check_against(|x| [x[0].signum() * x[1], x[0].abs()]);
    from_bits("or(bits, 0x8000000000000000)").check_against(|x| [-x[0].signum() * x[1], -x[0].abs()]);
}

#[test]
fn bytes_may_be_taken_apart_and_put_together_again() {
    for bits in [
        "swap_bytes(swap_bytes(bits))",
        "or(shl(lshr(bits, 24), 24), and(bits, 0xffffff))",
        "insert[at=4](bits as i32 as i64, extract[at=4](bits):i32)",
    ] {
        from_bits(bits).check_against(|x| [x[1], x[0]]);
    }
}

#[test]
fn any_other_change_is_refused() {
    for bits in ["bits + 1", "swap_bytes(bits)", "and(bits, 0xffffffff00000000)", "lshr(bits, 1)"] {
        from_bits(bits).at(&AWAY_FROM_ZERO).check_refused("made from the bits or the text of an active float");
    }
}

#[test]
fn bits_that_only_decide_something_are_harmless() {
    Loss::new(
        "
        bits = reinterpret(x[0]):i64
        sign = lshr(bits, 63) as f64
        return select(and(bits + 1, 2) == 0, x[1], x[2]) * (sign + 2.0)",
    )
    .check()
    .does_not_say("slow path");
}

#[test]
fn two_narrow_floats_may_travel_as_one_integer() {
    let pair = "
        def @pass(pair: i64) -> i64 { return pair }
        pair = @pass(load(x):i64):i64";
    let whole = format!("{pair}\n cells = stack():*f32\n store(cells, pair)\n return (cells[0] * cells[1]) as f64");
    Loss::of(&whole, Type::F32).check_against(|x| [x[1], x[0]]).does_not_say("slow path");
    let cut = format!("{pair}\n return (reinterpret(pair as i32):f32 * reinterpret(lshr(pair, 32) as i32):f32) as f64");
    Loss::of(&cut, Type::F32).check_against(|x| [x[1], x[0]]).says("slow path");
}

#[test]
fn floats_may_travel_as_pointers() {
    Loss::new(
        "
        words = stack[size=48]():**f64
        for i in 0..6 { words[i] = reinterpret(reinterpret(x[i]):i64):*f64 }
        total = 0.0
        for i in 0..6 { total = 2.0 * total + reinterpret(reinterpret(words[i]):i64):f64 }
        return total",
    )
    .check_against(|_| [32.0, 16.0, 8.0, 4.0, 2.0, 1.0]);
}
