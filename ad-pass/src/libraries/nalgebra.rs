//! nalgebra, and simba, which has its scalars. Its products are those of [matrixmultiply](super::matrixmultiply).

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::sources::{file_in, sources};
use crate::llvm::names::plain_path;

/// Their result holds values and vectors together, and a tie is refused only if the loss uses the vectors.
fn returns_eigenvectors(symbol: &str) -> bool {
    let path = plain_path(symbol);
    let names = ["::do_decompose", "::try_new", "::new", "::symmetric_eigen", "::try_symmetric_eigen"];
    path.starts_with("nalgebra::") && !path.contains("ridiagonal") && names.iter().any(|name| path.ends_with(name))
}

/// Their equalities test for a singular matrix or a pole, or choose how many terms a series takes.
const MEANT: [&str; 11] = [
    "base/cg.rs",
    "geometry/transform_ops.rs",
    "linalg/cholesky.rs",
    "linalg/col_piv_qr.rs",
    "linalg/exp.rs",
    "linalg/full_piv_lu.rs",
    "linalg/inverse.rs",
    "linalg/lu.rs",
    "linalg/qr.rs",
    "linalg/solve.rs",
    "linalg/udu.rs",
];

pub const LIBRARY: Library = Library {
    has: |name, property| match property {
        Property::MustBeInlined => name.contains("ymmetric") && returns_eigenvectors(name),
        Property::IsZeroOnGpu => {
            name.contains("routines") && plain_path(name) == "nalgebra::zymase_rules::product::routines"
        }
        Property::MeansItsBranches => file_in(name, "nalgebra").is_some_and(|file| MEANT.contains(&file)),
        _ => false,
    },
    sources: &[
        sources!("nalgebra":
            "common/arrays" "common/dense" "common/determinants" "common/factors" "common/rotations" "common/series"
            "common/spectra" "nalgebra/geometry" "nalgebra/lu" "nalgebra/product" "nalgebra/spectral"
            "nalgebra/triangular" "nalgebra/types" "nalgebra/updates"
        ),
        sources!("simba": "common/series" "simba/sinc"),
    ],
    ..Library::new(
        "nalgebra",
        &[Tested::Crate("nalgebra", &["0.34.2", "0.35.0"]), Tested::Crate("simba", &["0.10.2"])],
        &[
            Canary::Test("crates/tests/crates/nalgebra_rotations.rs", "exponentials_and_logarithms"),
            Canary::Test("crates/tests/crates/nalgebra_factors.rs", "eigenvectors_and_singular_vectors"),
        ],
    )
};
