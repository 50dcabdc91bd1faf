//! faer's factorisations have rules in `rules/faer/`, and its matrix product has fronts in `support/models/faer.rs`.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Front, NamedFront, Rule, Rules};
use super::common::sources::sources;
use super::common::summaries::FORK;
use super::unread::NO_RULE;
use crate::llvm::names::{is_within, readable};
use crate::llvm::{Layout, ModuleExt, Shape, Value};
use inkwell::module::{Linkage, Module};
use inkwell::values::BasicValueEnum;
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMStore};
use zymase_core::ir::Type;

/// The operands of the product without faer's `rayon` feature. The last points to `alpha`.
const OPERANDS: usize = 7;

pub const LIBRARY: Library = Library {
    paths: Rules {
        rows: &[
            Names(&["faer::linalg::matmul::matmul_imp"], Rule::Product(Front::ByCall(front_for))),
            // faer's own scheduler, which has no model.
            Names(&["spindle::for_each*", "spindle::with_lock"], Rule::opaque(FORK)),
        ],
        computed: |path| takes_shortcuts(path).then_some(NO_RULE),
    },
    sources: &[sources!("faer":
        "common/arrays" "common/dense" "common/determinants" "common/factors" "common/spectra" "common/unread"
        "faer/determinant" "faer/factorisations" "faer/held" "faer/movements" "faer/orthogonal" "faer/product"
        "faer/qr" "faer/solves" "faer/sparse" "faer/sparse_qr" "faer/spectral" "faer/symmetric" "faer/systems"
        "faer/triangles" "faer/types"
    )],
    rewrite: use_scalar_code,
    ..Library::new(
        "faer",
        &[Tested::Crate("faer", &["0.24.4"]), Tested::Crate("pulp", &["0.22.3"])],
        &[
            Canary::Test("crates/tests/crates/faer.rs", "the_squared_norm_of_a_matrix_times_a_vector"),
            Canary::Test("crates/tests/crates/faer.rs", "reductions_and_a_solve_around_a_product"),
        ],
    )
};

/// The routines that skip work at zeros, or iterate. The rules run them unread, and any other caller is refused.
fn takes_shortcuts(path: &str) -> bool {
    let is_among = |module: &str, starts: &str| {
        path.strip_prefix(module).is_some_and(|rest| starts.split(' ').any(|start| rest.starts_with(start)))
    };
    let is_listed = is_among("faer::linalg::", "evd:: gevd:: svd:: householder::make_ lu::full_pivoting::factor::")
        || is_among("faer::linalg::jacobi::JacobiRotation<T>::", "make_givens rotg")
        || is_among("faer::linalg::qr::", "no_pivoting::factor::qr_ col_pivoting::factor::qr_")
        || is_among("faer::linalg::cholesky::", "bunch_kaufman::factor:: lblt::factor:: llt_pivoting::factor::")
        || is_among("faer::operator::", "bicgstab:: conjugate_gradient:: lsmr:: eigen:: self_adjoint_eigen:: svd::")
        || is_among("faer::sparse::linalg::", "amd:: colamd::")
        || (path.starts_with("faer::sparse::linalg::") && path.contains("::factorize_"));
    is_listed && !path.contains("pseudoinverse")
}

/// faer's symbols do not name the type, but its `alpha` is a local that holds one value of it.
fn front_for<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> Option<NamedFront> {
    let (operands, layout) = (call.arguments(), Layout::of(module));
    let alpha = operands.get(OPERANDS - 1).filter(|alpha| alpha.opcode() == Some(LLVMAlloca))?;
    let store = alpha.users().find(|user| user.opcode() == Some(LLVMStore) && user.operand(1) == *alpha)?;
    let stored = Some(store.operand(0).ty()).filter(|&ty| layout.size(ty) == layout.size(alpha.allocated_type()))?;
    let (float, serial, threaded) = match stored.shape() {
        Shape::Float => (Type::F32, "faer_f32", "faer_threads_f32"),
        Shape::Double => (Type::F64, "faer_f64", "faer_threads_f64"),
        _ => return None,
    };
    Some(NamedFront { name: if operands.len() > OPERANDS { threaded } else { serial }, float })
}

/// faer's SIMD loops read their ends through assembly, so a derivative takes its scalar ones. Products keep theirs.
/// This makes pulp, which picks the instruction set for faer, find that none is available.
fn use_scalar_code(module: &Module<'_>) {
    let is_answer = |variable: &Value<'_>| {
        let name = readable(&variable.name());
        is_within(&name, "pulp::") && name.ends_with("::__static_available::AVAILABLE")
    };
    let answers: Vec<_> = module.variables().into_iter().filter(is_answer).collect();
    if answers.is_empty() || !module.functions().into_iter().any(|it| readable(&it.name()).contains("faer::")) {
        return;
    }
    let byte = module.get_context().i8_type();
    let no = module.add_global(byte, None, "");
    no.set_initializer(&byte.const_zero());
    no.set_constant(true);
    no.set_linkage(Linkage::Private);
    answers.into_iter().for_each(|answer| answer.replace_uses(BasicValueEnum::from(no.as_pointer_value()).into()));
}
