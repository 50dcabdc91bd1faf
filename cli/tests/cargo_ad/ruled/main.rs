use renamed::{Curve, Flat, Line};
use rules as _;
use std::hint::black_box;

fn main() {
    let curves: [Box<dyn Curve>; 2] = black_box([Box::new(Line(2.0)), Box::new(Flat)]);
    let pointer: fn(f64) -> f64 = black_box(renamed::identity);
    let loss = |x: &[f64; 9]| {
        renamed::twice(x[0])
            + middle::square(x[1])
            + f64::from(renamed::square(x[2] as f32))
            + curves.iter().map(|curve| curve.at(x[3])).sum::<f64>()
            + pointer(x[4])
            + renamed::rounded([x[5], x[5], 0.25]).map_or(-x[5], |line| line.0)
            + renamed::reexported(x[6])
            + unsafe { renamed::sys::jnf64(1, x[7] - x[8]) }
            + f64::from(renamed::square(black_box(3_i32)))
    };
    for point in [[3.0; 9], [0.0; 9], [-1.0; 9]] {
        let (value, gradient) = zymase::value_and_grad(loss, &point);
        assert_eq!(value, loss(&point));
        println!("{gradient:?}");
    }
    // The rule's slope is x times the function, whose own slope is the rule's again.
    println!("{} {}", zymase::hvp(|&x: &f64| middle::square(x), &2.0, &1.0), renamed::NOTE);
}
