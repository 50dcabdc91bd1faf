//! The program's own code, run by formatting or as a rule.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::OsStr;
use std::fmt::{self, Display, Formatter, Write};
use std::fs::File;
use std::hint::black_box;
use std::io::{self, BufWriter};
use std::ops::Sub;
use std::time::Instant;
use zymase::grad;
use zymase_tests::assert_close;

/// Showing it extends a table of its powers.
struct Powers(f64, RefCell<Vec<f64>>);

impl Display for Powers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = self.1.borrow_mut();
        let next = table.last().unwrap_or(&1.0) * self.0;
        table.push(next);
        write!(f, "up to {next:.2}")
    }
}

#[test]
fn a_display_that_computes_is_differentiated_by_every_route() {
    let loss = |&x: &f64| {
        let (powers, mut text) = (Powers(x, RefCell::default()), String::new());
        println!("{powers}");
        write!(text, "{powers:>12}").unwrap();
        black_box((format!("{} and {powers}", 1), powers.to_string()));
        powers.1.borrow().iter().sum::<f64>()
    };
    for x in [0.0, 1.0, -1.5f64] {
        assert_close(&grad(loss, &x), &[1.0 + 2.0 * x + 3.0 * x * x + 4.0 * x.powi(3)]);
    }
}

/// Showing it resets a peak.
struct Peak<'a>(&'a Cell<f64>);

impl fmt::Debug for Peak<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Peak").field(&self.0.replace(0.5)).finish()
    }
}

#[test]
fn a_constant_that_a_nested_debug_stores_has_no_slope() {
    let loss = |&x: &f64| {
        let peak = Cell::new(x * x);
        let before = peak.get();
        eprintln!("{:?}", Some(Peak(&peak)));
        before + x * peak.get()
    };
    assert_close(&grad(loss, &3.0), &[6.5]);
}

#[test]
fn a_display_that_changes_a_constant_does_not_change_earlier_slopes() {
    struct Halving<'a>(&'a [Cell<f64>]);
    impl Display for Halving<'_> {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            self.0.iter().for_each(|weight| weight.set(weight.get() / 2.0));
            f.write_str("halved")
        }
    }
    let weights = black_box(vec![Cell::new(8.0); 40]);
    let loss = |x: &[f64]| {
        let sum: f64 = x.iter().zip(&weights).map(|(x, weight)| x * weight.get()).sum();
        println!("{}", Halving(&weights));
        sum.sin()
    };
    assert_close(&grad(loss, &[0.0; 40][..]), &[8.0; 40]);
    assert_eq!(weights[0].get(), 4.0);
}

#[test]
fn a_rule_that_changes_a_constant_does_not_change_earlier_slopes() {
    let rates: &'static [Cell<f64>] = black_box(vec![Cell::new(3.0); 30]).leak();
    let loss = move |x: &[f64]| {
        let total: f64 = x.iter().zip(rates).map(|(x, rate)| x * x * rate.get()).sum();
        let decay = move |_: &f64, _: &f64, &seed: &f64| {
            rates.iter().for_each(|rate| rate.set(0.0));
            2.0 * seed
        };
        zymase::with_reverse_rule(|total: &f64| 2.0 * total, &total, decay)
    };
    assert_close(&grad(loss, &[0.5; 30][..]), &[6.0; 30]);
}

/// Other losses in this program have std's formatting read as code, which these must not notice.
#[test]
fn plain_logging_changes_nothing() {
    #[derive(Debug)]
    struct State {
        rate: f64,
        history: Vec<f64>,
    }
    let loss = |&x: &f64| {
        let state = dbg!(State { rate: x, history: vec![x * x] });
        black_box(format!("{:?}", ndarray::arr2(&[[x, x], [x, x]])));
        state.rate * dbg!(state.history)[0]
    };
    assert_close(&grad(loss, &2.0), &[12.0]);
    let to_file = |&x: &f64| {
        let mut log = BufWriter::new(File::create("/dev/null").unwrap());
        io::Write::write_fmt(&mut log, format_args!("{x},{:e}", x * x)).unwrap();
        x * x
    };
    assert_close(&grad(to_file, &2.0), &[4.0]);
}

#[test]
fn a_debug_behind_dyn_is_followed() {
    let loss = |&x: &f64| {
        let peak = Cell::new(x * x);
        dbg!(Peak(&peak));
        x * peak.get()
    };
    assert_close(&grad(loss, &3.0), &[0.5]);
}

trait Weigh {
    fn weigh(&self, x: f64) -> f64;
}

/// These symbols start as those of std's clock, terminal and files do, which have no derivatives.
impl Weigh for Instant {
    #[inline(never)]
    fn weigh(&self, x: f64) -> f64 {
        if *self + self.elapsed() <= Instant::now() { x * x } else { 0.0 }
    }
}

impl Weigh for io::Stdout {
    #[inline(never)]
    fn weigh(&self, x: f64) -> f64 {
        10.0 * x
    }
}

impl Weigh for File {
    #[inline(never)]
    fn weigh(&self, x: f64) -> f64 {
        100.0 * x
    }
}

struct Seconds(f64);

impl Sub<Seconds> for Instant {
    type Output = f64;

    #[inline(never)]
    fn sub(self, seconds: Seconds) -> f64 {
        seconds.0
    }
}

#[test]
fn an_own_trait_on_a_type_of_std_has_its_slope() {
    let (start, file) = (Instant::now(), File::open("/dev/null").unwrap());
    assert_eq!(grad(|&x: &f64| start.weigh(x) + io::stdout().weigh(x) + file.weigh(x), &3.0), 116.0);
    assert_eq!(grad(|&x: &f64| start - Seconds(x) + x, &3.0), 2.0);
}

/// Asking for its name squares it, and dropping it doubles it.
struct Key<'a>(&'a Cell<f64>);

impl AsRef<OsStr> for Key<'_> {
    fn as_ref(&self) -> &OsStr {
        self.0.set(self.0.get() * self.0.get());
        "ZYMASE_TEST_UNSET".as_ref()
    }
}

impl Drop for Key<'_> {
    fn drop(&mut self) {
        self.0.set(2.0 * self.0.get());
    }
}

#[test]
fn the_key_of_an_environment_variable_may_change_a_float() {
    let loss = |&x: &f64| {
        let cell = Cell::new(x);
        assert!(env::var(Key(&cell)).is_err() && env::var_os(Key(&cell)).is_none());
        cell.get()
    };
    // 8x⁴
    assert_eq!(grad(loss, &3.0), 864.0);
}
