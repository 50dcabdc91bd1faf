//! ndarray is read as ordinary code, and its products are those of `matrixmultiply`.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;

/// It returns an array's elements or else the array, in the same bytes. Only in the caller are the two apart.
const EITHER_POINTER: &str = "try_as_slice_memory_order_mut";

pub const LIBRARY: Library = Library {
    has: |name, property| property == Property::MustBeInlined && name.contains(EITHER_POINTER),
    ..Library::new(
        "ndarray",
        &[Tested::Crate("ndarray", &["0.17.2"])],
        &[Canary::Test("tests/reverse/array_operations.rs", "mapping_and_updating_in_place")],
    )
};
