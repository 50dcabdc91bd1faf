//! The matrix products behind ndarray and nalgebra. Their fronts are in `support/models/matrixmultiply.rs`.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use zymase_core::ir::Type::{F32, F64};

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[
        Names(&["matrixmultiply::gemm::sgemm"], Rule::product("sgemm", F32)),
        Names(&["matrixmultiply::gemm::dgemm"], Rule::product("dgemm", F64)),
        Names(&["matrixmultiply::gemm::cgemm"], Rule::product("cgemm", F32)),
        Names(&["matrixmultiply::gemm::zgemm"], Rule::product("zgemm", F64)),
    ]),
    ..Library::new(
        "matrixmultiply",
        &[Tested::Crate("matrixmultiply", &["0.3.11"])],
        &[
            Canary::Test("crates/tests/crates/ndarray.rs", "a_product_in_which_both_matrices_vary"),
            Canary::Test("crates/tests/crates/products.rs", "a_complex_product"),
        ],
    )
};
