//! Derived structs and enums.

use std::cell::Cell;
use std::rc::Rc;

use ndarray::{Array2, array};
use zymase::{Differentiable, Wrapper, to_flat, zeros_like};
use zymase_tests::assert_panics;
use zymase_tests::elsewhere::Polynomial;
use zymase_tests::modes::{grad, grad_into};

#[derive(Clone, Debug, PartialEq, Differentiable)]
pub struct Model {
    pub weights: Array2<f32>,
    pub bias: Vec<f32>,
    pub scale: f64,
    pub steps: u32,
    #[zymase(skip)]
    pub rates: Vec<f64>,
    pub name: String,
}

pub fn model() -> Model {
    let (weights, bias) = (array![[1.0, 2.0], [3.0, 4.0]], vec![5.0, 6.0]);
    Model { weights, bias, scale: 7.0, steps: 2, rates: vec![0.5], name: "tiny".into() }
}

fn loss(m: &Model) -> f64 {
    f64::from(m.weights[[1, 0]] * m.bias[1]) * m.scale * m.rates[0] * f64::from(m.steps)
}

fn add_gradient(dx: &mut Model) -> f64 {
    grad_into(loss, &model(), dx)
}

#[derive(Clone, Debug, PartialEq, Differentiable)]
pub enum Shape {
    Point,
    Circle(f64),
    Polygon { sides: Vec<f64>, closed: bool },
}

#[test]
fn a_struct_with_arrays_both_widths_and_fields_that_ride_along() {
    let mut dx = zeros_like(&model());
    assert_eq!(add_gradient(&mut dx), 126.0);
    assert_eq!(dx, Model { weights: array![[0.0, 0.0], [42.0, 0.0]], bias: vec![0.0, 21.0], scale: 18.0, ..model() });
}

#[test]
fn fields_that_ride_along_are_left_alone_in_the_callers_gradient() {
    let mut dx = Model { steps: 9, rates: vec![], name: "other".into(), ..zeros_like(&model()) };
    add_gradient(&mut dx);
    assert_eq!((dx.scale, dx.steps, dx.rates.len(), dx.name.as_str()), (18.0, 9, 0, "other"));
}

#[test]
fn a_wrong_shape_names_its_field_before_anything_is_written() {
    let mut dx = Model { bias: vec![0.0; 3], ..zeros_like(&model()) };
    assert_panics("`x.bias`: expected a gradient of length 2, found 3", || add_gradient(&mut dx));
    assert_eq!(to_flat(&dx), [0.0; 8]);
}

#[test]
fn an_enum_follows_the_variant_of_each_value() {
    let size = |shape: &Shape| match shape {
        Shape::Point => 0.0,
        Shape::Circle(radius) => radius * radius,
        Shape::Polygon { sides, .. } => sides.iter().product(),
    };
    let polygon = |sides: [f64; 2]| Shape::Polygon { sides: sides.into(), closed: true };
    let x = vec![Shape::Circle(3.0), Shape::Point, polygon([2.0, 5.0])];
    let run = |dx: &mut Vec<Shape>| grad_into(|x| x.iter().map(size).sum::<f64>(), &x, dx);

    let mut dx = zeros_like(&x);
    assert_eq!(run(&mut dx), 19.0);
    assert_eq!(dx, [Shape::Circle(6.0), Shape::Point, polygon([5.0, 2.0])]);
    dx[1] = Shape::Circle(0.0);
    assert_panics(r#"`x[1]`: expected variant "Point", found "Circle""#, || run(&mut dx));
}

#[test]
fn generic_tuple_structs_of_plain_floats() {
    #[derive(Debug, PartialEq, Differentiable)]
    struct Point<T>(T, T);
    #[derive(Debug, PartialEq, Differentiable)]
    struct Path<T, const N: usize> {
        corners: [Point<T>; N],
        extra: Vec<Point<T>>,
    }
    let x = Path { corners: [Point(1.0_f32, 2.0), Point(3.0, 4.0)], extra: vec![Point(5.0, 6.0)] };
    let gradient = grad(|x| x.corners[1].0 * x.extra[0].1, &x);
    assert_eq!(gradient, Path { corners: [Point(0.0, 0.0), Point(6.0, 0.0)], extra: vec![Point(0.0, 3.0)] });
}

#[test]
fn a_recursive_type() {
    #[derive(Differentiable)]
    struct Tree<T> {
        weight: T,
        children: Vec<Tree<T>>,
    }
    fn value(tree: &Tree<f64>) -> f64 {
        tree.weight * (1.0 + tree.children.iter().map(value).sum::<f64>())
    }
    let tree = |weight, children| Tree { weight, children };
    let x = tree(2.0, vec![tree(3.0, vec![tree(5.0, vec![])]), tree(7.0, vec![])]);
    assert_eq!(to_flat(&grad(value, &x)), [26.0, 12.0, 6.0, 2.0]);
}

#[test]
fn the_loss_sees_the_real_argument_and_nothing_is_dropped_twice() {
    #[derive(Differentiable)]
    struct Counted {
        value: f64,
        #[zymase(skip)]
        reads: Cell<u32>,
        #[zymase(skip)]
        drops: Rc<Cell<u32>>,
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            self.drops.update(|drops| drops + 1);
        }
    }
    let x = Counted { value: 3.0, reads: Cell::new(0), drops: Rc::default() };
    let loss = |x: &Counted| {
        x.reads.update(|reads| reads + 1);
        x.value * x.value
    };
    let gradient = zymase::grad(loss, &x);
    assert_eq!((gradient.value, x.reads.get(), x.drops.get(), Rc::strong_count(&x.drops)), (6.0, 1, 0, 2));
    assert_eq!(zymase::jvp(loss, &x, &gradient), (9.0, 36.0));
    assert_eq!((x.reads.get(), gradient.reads.get(), x.drops.get(), Rc::strong_count(&x.drops)), (2, 0, 0, 2));
}

#[test]
fn a_function_pointer_rides_along() {
    #[derive(Differentiable)]
    struct Layer {
        weight: f64,
        describe: fn(&str) -> usize,
    }
    let gradient = grad(|x| x.weight * x.weight, &Layer { weight: 3.0, describe: str::len });
    assert_eq!((gradient.weight, (gradient.describe)("four")), (6.0, 4));
}

#[test]
fn a_wrapper_around_a_type_with_private_fields() {
    #[derive(Clone, Differentiable)]
    #[zymase(wrapper)]
    struct Fit(Polynomial);
    impl Wrapper for Fit {
        type Inner = Vec<f64>;

        fn inner(&self) -> &Vec<f64> {
            self.0.coefficients()
        }

        fn inner_mut(&mut self) -> &mut Vec<f64> {
            self.0.coefficients_mut()
        }
    }
    let Fit(gradient) = grad(|fit| fit.0.at(2.0), &Fit(Polynomial::new('t', vec![5.0, 6.0, 7.0])));
    assert_eq!((gradient.variable(), gradient.coefficients()), ('t', &vec![1.0, 2.0, 4.0]));
}
