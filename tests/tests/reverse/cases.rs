//! Kinds of program that users have reported to break other differentiators.

use std::cell::Cell;
use std::hint::black_box;

use zymase_tests::elsewhere::{copy_of, dot};
use zymase_tests::modes::{grad, vjp};
use zymase_tests::{assert_close, bits};

#[test]
fn an_untyped_copy() {
    let seed: [f64; 10] = std::array::from_fn(|at| at as f64 - 3.0);
    assert_eq!(vjp(copy_of, &[1.5; 10], &seed), ([1.5; 10], seed));
}

#[test]
fn a_zero_fill_beside_one_of_integers() {
    let slot = black_box(4);
    let loss = |&x: &f32| {
        let (mut floats, mut integers) = ([0.0; 6], Vec::<i32>::new());
        integers.resize(slot + 2, 0);
        floats[slot] = x;
        floats.iter().zip(&integers).map(|(v, &n)| v * v + n as f32).sum::<f32>()
    };
    assert_eq!(grad(loss, &1.5), 3.0);
}

#[test]
fn inactive_baggage() {
    #[derive(Clone)]
    struct Settings {
        name: String,
        k: f64,
    }
    let settings = Settings { name: "spring".into(), k: 3.0 };
    let loss = |x: &f64| {
        let copy = black_box(settings.clone());
        assert_eq!(copy.name, "spring");
        copy.k * x * x
    };
    assert_eq!(grad(loss, &2.0), 12.0);
}

#[test]
fn a_repeated_gather() {
    let indices = black_box([2, 0, 2]);
    assert_eq!(grad(|x| indices.iter().map(|&at| x[at] * x[at]).sum::<f64>(), &vec![1.0, 2.0, 3.0]), [2.0, 0.0, 12.0]);
}

#[test]
fn one_slot_that_holds_several_types() {
    enum Value {
        Float(f64),
        Int(i64),
        Boxed(Box<f64>),
    }
    let loss = |&x: &f64| {
        let values = Vec::from([Value::Float(x), Value::Int(3), Value::Boxed(Box::new(x * x))]);
        let number = |value: &Value| match value {
            Value::Float(float) => *float,
            Value::Int(int) => *int as f64,
            Value::Boxed(boxed) => **boxed,
        };
        values.iter().take(black_box(3)).map(number).product::<f64>()
    };
    assert_eq!(grad(loss, &2.0), 36.0);
}

/// LLVM does this to an enum that holds a float or a `Box`. About half of all handles look like negative addresses.
#[test]
fn floats_that_travel_as_pointers() {
    let loss = |x: &[f64]| {
        let words: Vec<*const u8> = x.iter().map(|x| std::ptr::without_provenance(x.to_bits() as usize)).collect();
        let (mut last, mut total) = (std::ptr::null::<u8>(), 0.0);
        for &word in black_box(&words) {
            total += f64::from_bits(black_box(last).addr() as u64) * 2.0;
            last = word;
        }
        total + f64::from_bits(last.addr() as u64)
    };
    let mut expected = [2.0; 16];
    expected[15] = 1.0;
    assert_eq!(grad(loss, &[0.5; 16][..]), expected);
}

/// LLVM merges the two payloads as floats, though the count is no float's bits.
#[test]
fn a_count_that_replaces_a_float_in_an_enum() {
    enum Slot {
        Wide(f64),
        Narrow(f32),
        Count(i64),
        Boxed(Box<f64>),
    }
    fn get(slot: &Slot) -> f64 {
        match slot {
            Slot::Wide(value) => *value,
            Slot::Narrow(value) => f64::from(*value),
            Slot::Count(count) => *count as f64,
            Slot::Boxed(value) => **value,
        }
    }
    fn after(x: &[f64], replacement: impl Fn(f64) -> Slot) -> f64 {
        let mut slots = [Slot::Wide(x[0]), Slot::Wide(x[0]), Slot::Wide(x[0]), Slot::Wide(x[0])];
        for round in 0..3 {
            if x[0] > 0.0 {
                break;
            }
            for at in 0..(round + 1) % 4 + 1 {
                slots[at] = replacement(x[(at + 2) % 4]);
            }
        }
        let scale = [1.0, 2.0][(x[2] as usize).min(x.len() - 3)];
        get(&slots[3]) * x[2] * scale
    }
    let (kept, replaced) = (&[1.5, 3.25, 2.0, 0.0][..], &[-1.5, 3.25, 2.0, 0.0][..]);
    let count = |x: &[f64]| after(x, |value| Slot::Count(value as i64));
    assert_eq!((grad(count, kept), grad(count, replaced)), (vec![4.0, 0.0, 3.0, 0.0], vec![0.0, 0.0, 6.0, 0.0]));
    assert_eq!(grad(|x: &[f64]| after(x, |value| Slot::Narrow(value as f32)), replaced), [0.0, 4.0, 6.5, 0.0]);
    assert_eq!(grad(|x: &[f64]| after(x, |value| Slot::Boxed(Box::new(value))), replaced), [0.0, 4.0, 6.5, 0.0]);
}

#[test]
fn the_least_and_the_greatest_of_two_addresses() {
    let loss = |x: &[f64]| {
        let cells = black_box([2.0 * x[0], 3.0 * x[1]]);
        let [first, second] = [0, 1].map(|at| black_box((&raw const cells[at]).expose_provenance()));
        let read = |address: usize| unsafe { *std::ptr::with_exposed_provenance::<f64>(address) };
        read(second.min(first)) + 10.0 * read(first.max(second)) + 100.0 * read(first.max(black_box(0)))
    };
    assert_eq!(grad(loss, &[1.0, 1.0][..]), [202.0, 30.0]);
}

/// The inner derivative's choice between a shadow and none becomes a maximum of integers.
#[test]
fn a_second_derivative_through_a_vec_that_grows_by_constants() {
    #[inline(never)]
    fn product(first: f64, x: &[f64], constants: &[f64]) -> f64 {
        let mut values = vec![first; 4];
        let mut product = constants[0];
        for round in 0..3 {
            product *= x[(round + 1) % 4] + *values.last().unwrap();
            for _ in 0..4 {
                values.push(0.11);
                values.push(0.0);
            }
        }
        product
    }
    let constants = black_box(&[2.0][..]);
    let found =
        zymase::hvp(|x: &[f64]| product(x[0], x, constants), &[1.0, 2.0, 3.0, 4.0][..], &[1.0, 0.0, 0.0, 0.0][..]);
    assert_eq!(found, [0.0, 0.0, 8.0, 6.0]);
}

#[test]
fn tricks_with_the_sign_bit() {
    const SIGN: u64 = 1 << 63;
    let loss = |x: &[f64; 3]| {
        let [flipped, cleared, set] = [x[0].to_bits() ^ SIGN, x[1].to_bits() & !SIGN, x[2].to_bits() | SIGN];
        f64::from_bits(flipped) + f64::from_bits(cleared) + f64::from_bits(set)
    };
    for (x, expected) in [(2.0, [-1.0, 1.0, -1.0]), (-2.0, [-1.0, -1.0, 1.0])] {
        assert_eq!(grad(loss, &[x; 3]), expected);
    }
}

#[test]
fn memory_that_is_constant_or_varying_at_run_time() {
    let (x, k) = (vec![3.0, 1.0], vec![5.0, -0.0]);
    let before = bits(&k);
    for choose_x in [true, false, true, false] {
        let loss = |x: &[f64]| {
            let p = if black_box(choose_x) { x } else { &k };
            p[0] * p[0]
        };
        assert_eq!(grad(loss, &x[..]), [if choose_x { 6.0 } else { 0.0 }, 0.0]);
    }
    assert_eq!(bits(&k), before);
}

#[test]
fn one_address_that_is_both_varying_and_constant() {
    let x = vec![1.0, 2.0, 3.0];
    assert_eq!(grad(|m| dot(m, &x), &x), [1.0, 2.0, 3.0]);
}

#[test]
fn a_constant_that_owns_memory() {
    struct Data {
        v: Vec<f64>,
    }
    let data = Data { v: vec![2.0, 3.0, 4.0] };
    assert_eq!(grad(move |a: &f64| data.v.iter().map(|v| a * v).sum::<f64>(), &1.5), 9.0);
}

#[test]
fn through_captured_scratch() {
    let mut scratch = vec![0.0; 2];
    for x in [2.0, 5.0] {
        let loss = |x: &f64| {
            scratch[black_box(0)] = x * x;
            3.0 * scratch[0]
        };
        assert_eq!(grad(loss, &x), 6.0 * x);
        assert_eq!(scratch, [x * x, 0.0]);
    }
}

#[test]
fn through_a_thread_local() {
    thread_local!(static SQUARE: Cell<f64> = const { Cell::new(0.0) });
    let loss = |x: &f64| {
        SQUARE.set(x * x);
        SQUARE.get() * x
    };
    assert_eq!(grad(loss, &2.0), 12.0);
    assert_eq!(SQUARE.get(), 4.0);
}

#[test]
fn equality_does_not_substitute_a_constant() {
    let y: f64 = black_box(7.0);
    for (x, slope) in [(1.0, y), (2.0, y * (2.0 * y).cos())] {
        let loss = |&x: &f64| zymase::accept_branches(|| if x == 1.0 { x * y } else { (x * y).sin() });
        assert_close(&grad(loss, &x), &[slope]);
    }
}

#[test]
fn a_vec_filled_with_a_varying_zero() {
    let length = black_box(5);
    for x in [0.0, 1.0] {
        assert_eq!(grad(|&x: &f64| vec![x; length].iter().sum::<f64>(), &x), 5.0);
    }
}

#[test]
fn a_growing_heap() {
    let loss = |x: &f64| {
        let mut values = Vec::new();
        for i in 0..100 {
            values.push(f64::from(i) * x);
        }
        values.iter().map(|v| v * v).sum::<f64>()
    };
    assert_eq!(grad(loss, &0.5), 656_700.0 * 0.5);
}

#[test]
fn collect_and_then_sum() {
    let c = black_box(vec![1.0, 2.0, 3.0]);
    let loss = |y: &f64| {
        let terms: Vec<f64> = c.iter().map(|c| c * y * y).collect();
        terms.iter().sum::<f64>()
    };
    assert_eq!(grad(loss, &2.0), 24.0);
}

#[test]
fn virtual_calls_on_objects_made_inside_the_loss() {
    trait Term {
        fn value(&self) -> f64;
    }
    struct Square(f64);
    struct Sine(f64);
    impl Term for Square {
        fn value(&self) -> f64 {
            self.0 * self.0
        }
    }
    impl Term for Sine {
        fn value(&self) -> f64 {
            self.0.sin()
        }
    }
    let loss = |&x: &f64| {
        let terms: Vec<Box<dyn Term>> = vec![Box::new(Square(x)), Box::new(Sine(x))];
        terms.iter().take(black_box(2)).map(|term| term.value()).sum::<f64>()
    };
    assert_close(&grad(loss, &0.7), &[1.4 + 0.7_f64.cos()]);
}

#[test]
fn a_large_constant_table() {
    static TABLE: [[f64; 256]; 512] = [[0.5; 256]; 512];
    assert_eq!(grad(|x: &f64| TABLE.iter().flatten().map(|entry| entry * x).sum::<f64>(), &3.0), 65_536.0);
}

#[test]
fn scratch_that_is_refilled_in_every_round() {
    let rounds = black_box(100_000);
    let loss = |x: &f64| {
        let (mut buffer, mut total) = ([0.0; 4], 0.0);
        for _ in 0..rounds {
            buffer.iter_mut().zip(0..).for_each(|(slot, j)| *slot = f64::from(j) * x);
            total += buffer.iter().map(|v| v * v).sum::<f64>();
        }
        total
    };
    assert_eq!(grad(loss, &0.5), 28.0 * f64::from(rounds) * 0.5);
}

/// Long enough for the pipeline that huge functions get.
#[test]
fn long_straight_line_code() {
    macro_rules! ten_times {
        ($statement:block) => {{ $statement $statement $statement $statement $statement $statement $statement $statement $statement $statement }};
    }
    let c = black_box(0.5);
    let loss = |&x: &f64| {
        let (mut v, mut i) = (vec![x; 1001], 0);
        ten_times!({
            ten_times!({
                ten_times!({
                    i += 1;
                    v[i] = v[i - 1] + v[0] * c;
                })
            })
        });
        v[i]
    };
    assert_eq!(grad(loss, &1.0), 1.0 + 1000.0 * c);
}
