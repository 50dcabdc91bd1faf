//! Checks that code is well formed. An error says where, in the names of the [text](super::text).

mod shape;
mod structure;
mod types;

use super::{FuncId, Function, Generated, Op, Program, Type, Value};

pub use shape::shape;
pub use structure::structure;

/// All but the function's shape and its calls.
pub fn function(function: &Function) -> Result<(), String> {
    structure(function)?;
    types::check(function)
}

/// What the analyses need of a program.
pub fn input(program: &Program) -> Result<(), String> {
    for caller in program.functions.values() {
        function(caller).and_then(|()| shape(caller))?;
        for data in caller.reachable_insts() {
            let Op::Call(callee) = data.op else { continue };
            // A dispatcher's pointer, or a checkpoint's allocator, follows the arguments.
            let callee = &program.functions[callee];
            check_call(caller, &data.args[..data.args.len().min(callee.params().len())], &data.results, callee)?;
        }
    }
    Ok(())
}

/// What lowering needs of the code that `entry` leads to.
pub fn generated(generated: &Generated, entry: FuncId) -> Result<(), String> {
    for id in generated.reached_from(entry) {
        let caller = &generated.functions[id];
        function(caller)?;
        for data in caller.reachable_insts() {
            if let Op::CallGenerated(callee) = data.op {
                check_call(caller, &data.args, &data.results, &generated.functions[callee])?;
            }
        }
    }
    Ok(())
}

/// A caller may ignore the last results.
fn check_call(caller: &Function, args: &[Value], results: &[Value], callee: &Function) -> Result<(), String> {
    let types = |of: &Function, values: &[Value]| values.iter().map(|&value| of.ty(value)).collect::<Vec<Type>>();
    if types(caller, args) == types(callee, callee.params()) && callee.results.starts_with(&types(caller, results)) {
        return Ok(());
    }
    Err(format!("a call in {} does not fit the signature of {}", caller.name, callee.name))
}
