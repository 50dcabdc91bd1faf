//! Memory whose meaning depends on a tag.

use std::hint::black_box;
use std::num::ParseFloatError;
use std::rc::Rc;

use zymase::try_value_and_grad;
use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn a_stack_machine_whose_slots_change_type() {
    #[derive(Clone)]
    enum Value {
        Wide(f64),
        Narrow(f32),
        Count(i64),
        Text(String),
        List(Vec<Value>),
        Shared(Rc<f64>),
    }

    fn number(value: &Value) -> f64 {
        match value {
            Value::Wide(x) => *x,
            Value::Narrow(x) => f64::from(*x),
            Value::Count(count) => *count as f64,
            Value::Text(text) => text.len() as f64,
            Value::List(items) => items.iter().map(number).sum(),
            Value::Shared(x) => **x,
        }
    }

    let loss = |x: &[f64; 3]| {
        let list = Value::List(vec![Value::Narrow(x[1] as f32), Value::Count(4), Value::Wide(x[0])]);
        let mut stack = vec![Value::Wide(x[0]), Value::Text("abc".into()), list.clone(), Value::Wide(x[2])];
        stack[3] = Value::Count(2);
        stack.push(Value::Shared(Rc::new(x[2])));
        while stack.len() > 1 {
            let product = number(&stack.pop().unwrap()) * number(&stack.pop().unwrap());
            stack.push(Value::Wide(product));
        }
        number(&stack[0]) + number(&list)
    };
    // (6ac + 1)(a + b + 4)
    assert_close(&grad(loss, &[2.0, 3.0, 5.0]), &[331.0, 61.0, 108.0]);
}

#[test]
fn a_constant_expression_tree_evaluated_at_the_argument() {
    enum Expression {
        Literal(f64),
        Variable(usize),
        Power(Box<Expression>, i32),
        Product(Vec<Expression>),
    }
    use Expression::*;

    fn evaluate(expression: &Expression, x: &[f64]) -> f64 {
        match expression {
            Literal(value) => *value,
            Variable(index) => x[*index],
            Power(base, exponent) => evaluate(base, x).powi(*exponent),
            Product(factors) => factors.iter().map(|factor| evaluate(factor, x)).product(),
        }
    }

    let tree = black_box(Product(vec![Literal(0.5), Power(Box::new(Variable(1)), 3), Variable(0)]));
    assert_close(&grad(|x: &[f64; 2]| evaluate(&tree, x), &[3.0, 2.0]), &[4.0, 18.0]);
}

#[test]
fn options_with_the_question_mark() {
    #[inline(never)]
    fn root(x: f64) -> Option<f64> {
        (x > 0.0).then(|| x.sqrt())
    }

    fn ratio(x: &[f64]) -> Option<f64> {
        let mut pending = Some(root(*x.first()?)?);
        Some(pending.take()? / root(*x.get(1)?)?)
    }

    let run = |x: &[f64]| grad(|x: &[f64]| ratio(x).unwrap_or_else(|| 7.0 * x[0]), x);
    assert_close(&run(&[4.0, 16.0]), &[1.0 / 16.0, -1.0 / 64.0]);
    assert_close(&run(&[4.0, -1.0]), &[7.0, 0.0]);
    assert_close(&run(&[4.0]), &[7.0]);
}

#[test]
fn results_whose_errors_carry_floats_and_text() {
    #[derive(Debug, PartialEq)]
    enum Fault {
        TooLarge { excess: f64 },
        Unreadable(String),
    }

    impl From<ParseFloatError> for Fault {
        fn from(error: ParseFloatError) -> Self {
            Self::Unreadable(error.to_string())
        }
    }

    #[inline(never)]
    fn bounded(x: f64, limit: &str) -> Result<f64, Fault> {
        let excess = x - limit.parse::<f64>()?;
        if excess > 0.0 { Err(Fault::TooLarge { excess }) } else { Ok(x * x) }
    }

    let run = |x: f64, limit: &str| {
        let loss = |&x: &f64| match bounded(x, limit) {
            Err(Fault::TooLarge { excess }) => Ok(100.0 * excess),
            other => Ok::<_, Fault>(other? * x),
        };
        let outcome = try_value_and_grad(loss, &x);
        if let Ok(expected) = outcome {
            assert_eq!(zymase::jvp(|x| loss(x).unwrap_or(0.0), &x, &1.0), expected);
        }
        outcome
    };
    assert_eq!(run(2.0, "2.5"), Ok((8.0, 12.0)));
    assert_eq!(run(3.0, "2.5"), Ok((50.0, 100.0)));
    assert!(matches!(run(3.0, "none"), Err(Fault::Unreadable(_))));
}

#[test]
fn a_boxed_error_that_is_handled_inside_the_loss() {
    fn scaled(x: f64, factor: &str) -> Result<f64, Box<dyn std::error::Error>> {
        Ok(x * x * f64::from(factor.parse::<u8>()?))
    }

    let factors = black_box(["3", "many", "4"]);
    let loss = |&x: &f64| factors.iter().map(|factor| scaled(x, factor).unwrap_or(x)).sum::<f64>();
    assert_close(&grad(loss, &2.0), &[29.0]);
}
