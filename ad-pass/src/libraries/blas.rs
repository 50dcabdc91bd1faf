//! CBLAS, from C or from Rust. Its fronts are in `support/models/cblas.rs`.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Words;
use super::common::rule::{Rule, Rules};
use zymase_core::ir::Type::{F32, F64};

pub const LIBRARY: Library = Library {
    symbols: Rules::rows(&[
        Words("cblas_sgemm", Rule::product("cblas_sgemm", F32)),
        Words("cblas_dgemm", Rule::product("cblas_dgemm", F64)),
        Words("cblas_sgemv", Rule::product("cblas_sgemv", F32)),
        Words("cblas_dgemv", Rule::product("cblas_dgemv", F64)),
        Words("cblas_sdot", Rule::product("cblas_sdot", F32)),
        Words("cblas_ddot", Rule::product("cblas_ddot", F64)),
        Words("cblas_saxpy", Rule::product("cblas_saxpy", F32)),
        Words("cblas_daxpy", Rule::product("cblas_daxpy", F64)),
    ]),
    ..Library::new(
        "BLAS",
        &[Tested::System("the reference BLAS", &["3.11.0"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "cblas_needs_only_libc_and_itself"),
            Canary::Test("crates/tests/crates/products.rs", "cblas_from_rust"),
        ],
    )
};
