//! Our own `exp`, `log`, `sin`, `cos`, `tanh` and `pow`, which have no tables and so work on vectors.
//!
//! Each is within one unit in the last place. All code that a derivative runs gets them, so that it agrees with
//! itself, and they give the same bits in a scalar and in any vector. They need fused products, so a processor that
//! lacks wide vectors keeps the library's.

mod circular;
mod exponential;
mod logarithm;
mod real;

use super::processors;
use crate::llvm::{Emitter, ModuleExt, Shape, Ty, Value};
use crate::spelling::operations::Operation;
use crate::spelling::{mark_pure, scalars};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMCall, LLVMFPExt, LLVMFPTrunc};
use real::{Precision, Real};
use zymase_core::ir::Math;

/// On the calls that are left to the library.
const IS_RARE: &str = "zymase-rare";

/// Knows which calls may be replaced.
#[derive(Clone, Copy)]
pub struct Elementary {
    /// Otherwise the program looks at what the library sets.
    ignores_errno: bool,
}

impl Elementary {
    pub fn of(module: &Module<'_>) -> Self {
        Elementary { ignores_errno: module.symbol("__errno_location").is_none_or(|it| !it.is_used()) }
    }

    /// What a function computes, if it is LLVM's or the C library's version of one of ours.
    pub fn replaces(self, function: Value<'_>) -> Option<Math> {
        let (name, (result, params)) = (function.name(), function.function_type().signature()?);
        let stem = match (name.strip_prefix("llvm."), result.shape()) {
            (Some(intrinsic), Shape::Float | Shape::Double) => intrinsic.split('.').next()?,
            (None, Shape::Float) if self.ignores_errno => name.strip_suffix('f')?,
            (None, Shape::Double) if self.ignores_errno => &name,
            _ => return None,
        };
        let math = Operation::find(stem, |row| row.name).filter(|math| math.is_elementary())?;
        (function.is_declaration() && params == vec![result; math.arity()]).then_some(math)
    }

    /// Replaces the calls that lowering has not written out.
    pub fn replace_calls(self, module: &Module<'_>) {
        let e = Emitter::new(module);
        let known = module.functions().into_iter().filter_map(|it| Some((self.replaces(it)?, it.calls())));
        for (math, call) in
            known.flat_map(|(math, calls)| calls.into_iter().map(move |it| (math, it))).collect::<Vec<_>>()
        {
            let args = call.arguments();
            let fits = call.opcode() == Some(LLVMCall)
                && call.callee().is_some_and(|it| it.function_type() == call.function_type());
            if fits && call.call_text_attribute(IS_RARE).is_none() && !is_simple(math, &args) {
                let function = define(&e, math, call.ty());
                e.move_before(call);
                let results = e.call(function.function_type(), function, &args, None);
                call.replace_uses(if results.ty() == call.ty() {
                    results
                } else {
                    e.extract(results, usize::from(math == Math::Cos))
                });
                call.erase();
            }
        }
    }
}

/// LLVM makes at most one exact instruction of these.
pub fn is_simple(math: Math, args: &[Value<'_>]) -> bool {
    math == Math::Pow && [-1.0, 0.0, 1.0, 2.0].iter().any(|&exponent| args[1] == args[1].ty().number(exponent))
}

/// One function gives the sine and the cosine, since a derivative wants both.
fn define<'ctx>(e: &Emitter<'ctx>, math: Math, ty: Ty<'ctx>) -> Value<'ctx> {
    let all = if matches!(math, Math::Sin | Math::Cos) { vec![Math::Sin, Math::Cos] } else { vec![math] };
    let (name, result) = (format!("zymase.own.{}.{}", all[0].name(), ty.suffix()), e.result_type(&vec![ty; all.len()]));
    let signature = Ty::function(result, &vec![ty; math.arity()]);
    let function = e.declare(&name, signature);
    if !function.is_declaration() {
        return function;
    }
    let versions = [true, false].map(|is_wide| {
        let version = e.add_function(&name, signature);
        e.move_to(e.add_block(version));
        let compute = |&math: &Math| match is_wide {
            true => write_out(e, version, math, &version.params()),
            false => call_library(e, math, &version.params()),
        };
        let values = Vec::from_iter(all.iter().map(compute));
        let both =
            || values.iter().enumerate().fold(e.undefined(result), |both, (at, &value)| e.insert(both, at, value));
        e.ret(Some(if result == ty { values[0] } else { both() }));
        version
    });
    processors::allow_wide(versions[0]);
    processors::choose_version(e, function, versions);
    function.set_attribute(None, "noinline", 0);
    for function in [function, versions[0], versions[1]] {
        function.set_linkage(LLVMInternalLinkage);
        mark_pure(function);
    }
    function
}

fn call_library<'ctx>(e: &Emitter<'ctx>, math: Math, args: &[Value<'ctx>]) -> Value<'ctx> {
    let call = scalars::math(e, math, args);
    call.set_text_attribute(IS_RARE, "");
    call
}

/// On scalars or vectors. It may go on in a new block of `function`, which must have fused products.
pub fn write_out<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, math: Math, args: &[Value<'ctx>]) -> Value<'ctx> {
    let (ty, wide) = (args[0].ty(), args[0].ty().with_lane(e.float_type(64)));
    let precision = if ty == wide { Precision::Double } else { Precision::Single };
    let operand = |at: usize| Real::new(e, if ty == wide { args[at] } else { e.cast(LLVMFPExt, args[at], wide) });
    let (result, is_unusual) = match math {
        Math::Exp => (exponential::exp(operand(0), precision), None),
        Math::Tanh => (exponential::tanh(operand(0), precision), None),
        Math::Log => (logarithm::log(operand(0), precision), None),
        Math::Pow => {
            let (power, is_unusual) = logarithm::pow(operand(0), operand(1), precision);
            (power, Some(is_unusual))
        }
        _ => {
            let (both, is_unusual) = circular::sin_cos(operand(0), precision);
            (both[usize::from(math == Math::Cos)], Some(is_unusual))
        }
    };
    let usual = if ty == wide { result.value } else { e.cast(LLVMFPTrunc, result.value, ty) };
    let Some(is_unusual) = is_unusual else { return usual };

    let (before, [rare, after]) = (e.current_block(), [(); 2].map(|()| e.add_block(function)));
    e.mark_likely(e.branch(is_unusual.in_no_lane(), after, rare));
    e.move_to(rare);
    let mixed = e.select(is_unusual.value, call_library(e, math, args), usual);
    e.jump(after);
    e.move_to(after);
    let result = e.phi(ty);
    e.add_incoming(result, usual, before);
    e.add_incoming(result, mixed, rare);
    result
}
