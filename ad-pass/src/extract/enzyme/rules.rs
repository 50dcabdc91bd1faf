//! Adapters from the signatures of Enzyme's registered derivatives to those of `__zymase_rule`.

use super::signature::Mode;
use super::writer::Writer;
use super::{Refusal, refuse};
use crate::llvm::{Emitter, Layout, Ty, Value};
use inkwell::module::Module;

/// The function that has a rule.
struct Primal<'ctx> {
    function: Value<'ctx>,
    params: Vec<Ty<'ctx>>,
    result: Option<Ty<'ctx>>,
}

/// One of the user's functions, without the parameter for a result in memory.
struct Half<'ctx> {
    function: Value<'ctx>,
    params: Vec<Ty<'ctx>>,
    result: Ty<'ctx>,
    result_is_in_memory: bool,
}

impl<'ctx> Primal<'ctx> {
    fn new(function: Value<'ctx>) -> Result<Self, Refusal> {
        let is_scalar = |ty: Ty<'ctx>| ty.is_float() || ty.is_integer();
        let is_plain =
            |(index, &ty)| is_scalar(ty) || (ty.is_pointer() && function.type_attribute(index, "byval").is_none());
        match function.function_type().signature() {
            Some((result, params)) if (result.is_void() || is_scalar(result)) && (1..).zip(&params).all(is_plain) => {
                Ok(Primal { function, params, result: Some(result).filter(|ty| !ty.is_void()) })
            }
            _ => refuse(
                format!("`{}` cannot have a rule, because of its parameters or its result", function.source_name()),
                "it may take numbers and pointers, and return a number or nothing",
            ),
        }
    }

    fn params_that(&self, test: fn(Ty<'ctx>) -> bool) -> Vec<Ty<'ctx>> {
        self.params.iter().copied().filter(|&ty| test(ty)).collect()
    }

    /// What all the adapters take first: the arguments, and a shadow for each pointer.
    fn with_shadows(&self) -> Vec<Ty<'ctx>> {
        [self.params.clone(), self.params_that(Ty::is_pointer)].concat()
    }

    fn float_result(&self) -> Option<Ty<'ctx>> {
        self.result.filter(|ty| ty.is_float())
    }

    /// The adapter's arguments in Enzyme's order, where each shadow or tangent follows its value.
    fn interleave<T: Copy>(&self, given: &[T], mode: Mode) -> Vec<T> {
        let (values, rest) = given.split_at(self.params.len());
        let (shadows, tangents) = rest.split_at(self.params_that(Ty::is_pointer).len());
        let (mut shadows, mut tangents) =
            (shadows.iter().copied(), tangents.iter().copied().filter(|_| mode == Mode::Forward));
        let pair = |(&value, ty): (&T, &Ty<'ctx>)| {
            let second =
                if ty.is_pointer() { shadows.next() } else { ty.is_float().then(|| tangents.next()).flatten() };
            [Some(value), second]
        };
        values.iter().zip(&self.params).flat_map(pair).flatten().collect()
    }

    fn mismatch<T>(&self, half: &Half<'ctx>, help: &'static str) -> Result<T, Refusal> {
        let [half, function] = [half.function, self.function].map(Value::source_name);
        refuse(format!("`{half}` has the wrong parameters or result for a rule of `{function}`"), help)
    }

    /// The function's value: from the rule's result if it is there.
    fn value(&self, w: &Writer<'ctx>, returned: Value<'ctx>, slot: Option<(Ty<'ctx>, i64)>) -> Option<Value<'ctx>> {
        self.result.map(|_| match slot {
            Some((ty, offset)) => w.load(ty, returned, offset),
            None => w.call(self.function, &w.function.params()[..self.params.len()]),
        })
    }
}

impl<'ctx> Half<'ctx> {
    fn new(function: Value<'ctx>) -> Self {
        let params: Vec<_> = function.params().into_iter().map(Value::ty).collect();
        let in_memory = function.result_in_memory();
        let (result, hidden) =
            (in_memory.unwrap_or(function.function_type().result()), usize::from(in_memory.is_some()));
        Half { function, params: params[hidden..].to_vec(), result, result_is_in_memory: hidden == 1 }
    }

    fn copied(&self, index: usize) -> Option<Ty<'ctx>> {
        self.function.type_attribute(index + 1 + usize::from(self.result_is_in_memory), "byval")
    }

    fn local(&self, w: &Writer<'ctx>) -> Value<'ctx> {
        w.local(if self.result.is_void() { w.e.pointer_type() } else { self.result })
    }

    /// Leaves the result in `memory`.
    fn call(&self, w: &Writer<'ctx>, arguments: &[Value<'ctx>], memory: Value<'ctx>) {
        let hidden = self.result_is_in_memory.then_some(memory);
        let returned = w.call(self.function, &hidden.into_iter().chain(arguments.iter().copied()).collect::<Vec<_>>());
        if !returned.ty().is_void() {
            w.store(memory, 0, returned);
        }
    }
}

fn start<'ctx>(module: &Module<'ctx>, half: &Half<'ctx>, params: &[Ty<'ctx>], results: &[Ty<'ctx>]) -> Writer<'ctx> {
    Writer::start(module, "rule", Ty::function(Emitter::new(module).result_type(results), params), half.function)
}

fn finish<'ctx>(w: &Writer<'ctx>, results: &[Value<'ctx>]) -> Value<'ctx> {
    let ty = w.function.function_type().result();
    w.e.ret(match results {
        [] | [_] => results.first().copied(),
        _ => Some(results.iter().enumerate().fold(w.e.undefined(ty), |whole, (at, &it)| w.e.insert(whole, at, it))),
    });
    w.function
}

pub fn forward<'ctx>(module: &Module<'ctx>, function: Value<'ctx>, rule: Value<'ctx>) -> Result<Value<'ctx>, Refusal> {
    let (primal, half) = (Primal::new(function)?, Half::new(rule));
    let (params, slots) =
        ([primal.with_shadows(), primal.params_that(Ty::is_float)].concat(), Layout::of(module).scalars(half.result));
    let results: Vec<_> = primal.result.into_iter().chain(primal.float_result()).collect();
    let types: Vec<_> = slots.iter().map(|slot| slot.0).collect();
    let has_value = types == results;
    if half.params != primal.interleave(&params, Mode::Forward)
        || !(has_value || types == Vec::from_iter(primal.float_result()))
    {
        let help =
            "it takes each float and pointer twice, and returns the tangent, or a struct of the value and the tangent";
        return primal.mismatch(&half, help);
    }
    let w = start(module, &half, &params, &results);
    let returned = half.local(&w);
    half.call(&w, &primal.interleave(&w.function.params(), Mode::Forward), returned);
    let value = primal.value(&w, returned, slots.first().copied().filter(|_| has_value));
    let tangent = primal.float_result().and(slots.last()).map(|&(ty, offset)| w.load(ty, returned, offset));
    Ok(finish(&w, &value.into_iter().chain(tangent).collect::<Vec<_>>()))
}

pub fn reverse<'ctx>(
    module: &Module<'ctx>,
    function: Value<'ctx>,
    augmented: Value<'ctx>,
    reverse: Value<'ctx>,
) -> Result<[Value<'ctx>; 2], Refusal> {
    let (primal, first, second) = (Primal::new(function)?, Half::new(augmented), Half::new(reverse));
    let (layout, pointer) = (Layout::of(module), Emitter::new(module).pointer_type());
    let (params, floats) = (primal.with_shadows(), primal.params_that(Ty::is_float));
    let common = primal.interleave(&params, Mode::Reverse);
    let with_seed: Vec<_> = common.iter().copied().chain(primal.float_result()).collect();
    let gradients = layout.scalars(second.result);
    if !second.params.starts_with(&with_seed) || gradients.iter().map(|slot| slot.0).ne(floats.iter().copied()) {
        let help = "it takes the arguments with each pointer twice, the seed and the tape, and returns the gradient of each float";
        return primal.mismatch(&second, help);
    }
    // A tape that is a small struct arrives in several registers.
    let pieces: Vec<_> =
        (with_seed.len()..second.params.len()).map(|index| (second.params[index], second.copied(index))).collect();
    let tape_size = (0..).zip(&pieces).map(|(index, piece)| 8 * index + layout.size(piece.1.unwrap_or(piece.0))).max();
    let returned_size = if first.result.is_void() { 0 } else { layout.size(first.result) };
    if first.params != common || tape_size.unwrap_or(0) > returned_size {
        let help = "it takes the arguments with each pointer twice, and returns a struct of the tape and the value";
        return primal.mismatch(&first, help);
    }
    let is_value = |slot: &(Ty<'ctx>, i64)| Some(slot.0) == primal.result && slot.1 >= tape_size.unwrap_or(0);
    let value_slot = layout.scalars(first.result).into_iter().rfind(is_value);
    let is_boxed = !matches!(pieces[..], [] | [(_, None)] if pieces.iter().all(|piece| piece.0.is_pointer()));

    let results: Vec<_> = primal.result.into_iter().chain([pointer]).collect();
    let w = start(module, &first, &params, &results);
    let returned =
        if is_boxed { w.e.call_named("malloc", &[w.size(returned_size + 8)], pointer, None) } else { first.local(&w) };
    first.call(&w, &primal.interleave(&w.function.params(), Mode::Reverse), returned);
    let tape = match tape_size {
        _ if is_boxed => returned,
        Some(_) => w.load(pointer, returned, 0),
        None => w.e.zero(pointer),
    };
    let first = finish(&w, &primal.value(&w, returned, value_slot).into_iter().chain([tape]).collect::<Vec<_>>());

    let w = start(
        module,
        &second,
        &[params.clone(), vec![pointer], Vec::from_iter(primal.float_result())].concat(),
        &floats,
    );
    let (given, returned) = (w.function.params(), second.local(&w));
    let (tape, seed) = (given[params.len()], given.get(params.len() + 1).copied());
    let unboxed = (0..)
        .zip(&pieces)
        .map(|(index, piece)| if is_boxed && piece.1.is_none() { w.load(piece.0, tape, 8 * index) } else { tape });
    let arguments: Vec<_> =
        primal.interleave(&given[..params.len()], Mode::Reverse).into_iter().chain(seed).chain(unboxed).collect();
    second.call(&w, &arguments, returned);
    if is_boxed {
        w.run("free", &[tape]);
    }
    Ok([first, finish(&w, &gradients.into_iter().map(|(ty, offset)| w.load(ty, returned, offset)).collect::<Vec<_>>())])
}
