//! Small inputs of the examples' losses, with their values and gradients from JAX.

use serde_json::Value;
use zymase::ndarray::{Array1, Array2, NdFloat};

/// The parameters, constants, value and gradient of one workload.
pub fn case(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../data/expected.json")).unwrap()[name].take()
}

/// Every number in nested lists.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Bool(flag) => vec![f64::from(*flag)],
        number => vec![number.as_f64().unwrap()],
    }
}

pub fn vector<T: NdFloat>(value: &Value) -> Array1<T> {
    numbers(value).into_iter().map(|number| T::from(number).unwrap()).collect()
}

pub fn matrix<T: NdFloat>(value: &Value) -> Array2<T> {
    vector(value).into_shape_with_order((value.as_array().unwrap().len(), numbers(&value[0]).len())).unwrap()
}
