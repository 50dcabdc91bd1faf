//! Matches a call's arguments and markers with the parameters of the function to differentiate.

use super::call::{Argument, Call, Source};
use super::operands::{self, Operand};
use super::signature::{Activity, Mode, Signature};
use super::{Entry, Refusal, SUPPORTED, refuse};
use crate::llvm::{Layout, Ty, Value};
use std::collections::VecDeque;
use zymase_core::ir::mode::LARGEST_BATCH;

/// A variadic call widens floats and small integers, so width alone is no mismatch.
pub fn is_convertible<'ctx>(from: Ty<'ctx>, to: Ty<'ctx>) -> bool {
    from == to || (from.is_floating() && to.is_floating()) || (from.is_integer() && to.is_integer())
}

/// `operands` start with the function.
pub fn parse<'ctx>(entry: Entry, layout: Layout<'ctx>, operands: &[Operand<'ctx>]) -> Result<Call<'ctx>, Refusal> {
    let function = if let Some(&Operand::Plain(first)) = operands.first() { operands::function(first) } else { None };
    let Some(function) = function else {
        return refuse("the first argument is not a function known at compile time", "name the function directly");
    };
    let read = |signature| {
        let call = Call { signature, arguments: Vec::new(), tape: None, seeds: Vec::new() };
        Parser { entry, call, rest: operands[1..].iter().cloned().collect() }.run()
    };
    let signature = Signature::new(function, layout, entry.mode())?;
    let has_hidden_parameter = signature.result_is_in_memory;
    let outcome = read(signature).or_else(|refusal| match has_hidden_parameter {
        true => read(Signature::new(function, layout, entry.mode())?.with_result_as_parameter()).or(Err(refusal)),
        false => Err(refusal),
    });
    // Such a variable is the user's own if the call makes sense that way.
    let unknown = |operand: &Operand<'ctx>| match *operand {
        Operand::Plain(value) if value.ty().is_integer() => operands::unknown_marker(value),
        _ => None,
    };
    outcome.map_err(|refusal| match operands.iter().find_map(unknown) {
        Some(name) => Refusal {
            cause: format!("the marker `{name}` is not supported; if it is an argument, then {}", refusal.cause),
            help: SUPPORTED,
        },
        None => refusal,
    })
}

struct Parser<'ctx> {
    entry: Entry,
    call: Call<'ctx>,
    rest: VecDeque<Operand<'ctx>>,
}

impl<'ctx> Parser<'ctx> {
    fn run(mut self) -> Result<Call<'ctx>, Refusal> {
        self.take_options()?;
        while let Some(operand) = self.rest.front().cloned() {
            let is_complete = self.call.arguments.len() == self.call.signature.parameters.len();
            match operand {
                Operand::Marker(name) => {
                    self.rest.pop_front();
                    self.marked_argument(&name, is_complete)?;
                }
                _ if is_complete => self.extra_argument()?,
                _ => self.argument(None, None)?,
            }
        }
        let (signature, given) = (&self.call.signature, self.call.arguments.len());
        if given < signature.parameters.len() {
            let (name, wanted) = (signature.name(), signature.parameters.len());
            let cause = format!("too few arguments: `{name}` has {wanted} parameters, and got {given}");
            return refuse(cause, "a pointer takes two arguments, itself and its shadow, unless it is `enzyme_const`");
        }
        if self.entry == Entry::Finish && self.call.tape.is_none() {
            return refuse("too few arguments: the tape is missing", "pass what `__enzyme_augmentfwd` returned, last");
        }
        if ![0, signature.width].contains(&self.call.seeds.len()) {
            return refuse(format!("{} seeds are needed", signature.width), "pass one for each direction");
        }
        signature.check().map(|()| self.call)
    }

    /// Removes the markers that are about the whole call, wherever they stand.
    fn take_options(&mut self) -> Result<(), Refusal> {
        let (mut all, signature) = (std::mem::take(&mut self.rest), &mut self.call.signature);
        let is_split = signature.mode == Mode::Split;
        while let Some(operand) = all.pop_front() {
            let mut next = |test: fn(Ty<'ctx>) -> bool| match all.pop_front() {
                Some(Operand::Plain(value)) if test(value.ty()) => Some(value),
                _ => None,
            };
            match if let Operand::Marker(name) = &operand { name.as_str() } else { "" } {
                "enzyme_primal_return" => signature.returns_primal = true,
                "enzyme_const_return" => signature.result_is_active = false,
                "enzyme_runtime_activity" => signature.runtime_activity = true,
                // These ask for what is always done, or promise what the analysis finds out.
                "enzyme_active_return"
                | "enzyme_dup_return"
                | "enzyme_noret"
                | "enzyme_strong_zero"
                | "enzyme_not_overwritten"
                | "enzyme_nofree" => {}
                "enzyme_width" => match next(Ty::is_integer).and_then(operands::integer) {
                    Some(width @ 1..=LARGEST_BATCH) => signature.width = width as usize,
                    _ => {
                        return refuse(
                            format!("`enzyme_width` needs a constant from 1 to {LARGEST_BATCH}"),
                            "write the number in the call",
                        );
                    }
                },
                name @ ("enzyme_allocated" | "enzyme_tape") if !is_split => {
                    let help = "use it with `__enzyme_augmentfwd` and `__enzyme_reverse`";
                    return refuse(format!("`{name}` has no meaning outside split mode"), help);
                }
                "enzyme_allocated" => match next(Ty::is_integer).map(operands::integer) {
                    Some(None | Some(super::split::TAPE_SIZE..)) => {}
                    _ => {
                        return refuse(
                            "`enzyme_allocated` needs the size that `__enzyme_augmentsize` gives",
                            "pass that after it",
                        );
                    }
                },
                "enzyme_tape" => match next(Ty::is_pointer) {
                    None => return refuse("`enzyme_tape` needs a pointer", "pass the memory for the tape after it"),
                    tape => self.call.tape = tape,
                },
                _ => self.rest.push_back(operand),
            }
        }
        Ok(())
    }

    fn marked_argument(&mut self, marker: &str, is_complete: bool) -> Result<(), Refusal> {
        let (activity, stride) = match (marker, self.rest.front()) {
            ("enzyme_const", _) => (Activity::Const, None),
            ("enzyme_out", _) => (Activity::Out, None),
            ("enzyme_dup" | "enzyme_dupnoneed", _) => (Activity::Dup, None),
            ("enzyme_dupv" | "enzyme_dupnoneedv", Some(&Operand::Plain(stride))) if stride.ty().is_integer() => {
                self.rest.pop_front();
                (Activity::Dup, Some(stride))
            }
            ("enzyme_dupv" | "enzyme_dupnoneedv", _) => {
                return refuse(
                    format!("`{marker}` needs the distance between the shadows, in bytes"),
                    "pass that after it",
                );
            }
            _ => return refuse(format!("the marker `{marker}` is not supported"), SUPPORTED),
        };
        match self.rest.front() {
            None | Some(Operand::Marker(_)) => {
                refuse(format!("the marker `{marker}` has no argument"), "put it before one")
            }
            _ if is_complete => self.too_many(),
            _ => self.argument(Some(activity), stride),
        }
    }

    fn too_many(&self) -> Result<(), Refusal> {
        let signature = &self.call.signature;
        let cause = format!("too many arguments: `{}` has {} parameters", signature.name(), signature.parameters.len());
        refuse(cause, "only a duplicated argument is followed by a shadow")
    }

    fn extra_argument(&mut self) -> Result<(), Refusal> {
        let Some(Operand::Plain(value)) = self.rest.pop_front().filter(|_| self.entry == Entry::Finish) else {
            return self.too_many();
        };
        if value.ty().is_pointer() && self.call.tape.is_none() {
            self.call.tape = Some(value);
        } else if value.ty().is_floating() && self.call.signature.result.is_some_and(Ty::is_floating) {
            self.call.seeds.push(value);
        } else {
            return self.too_many();
        }
        Ok(())
    }

    /// How many parameters the next argument fills: two for a struct that is passed in two registers.
    fn span(&self) -> usize {
        let (signature, first) = (&self.call.signature, self.call.arguments.len());
        let params = &signature.function.params()[usize::from(signature.result_is_in_memory) + first..];
        let is_pair = params.len() > 1
            && match (&self.rest[0], self.rest.get(1)) {
                (&Operand::Copied(_, ty), _) => {
                    signature.parameters[first].copied.is_none() && operands::registers(signature.layout, ty) == 2
                }
                (&Operand::Plain(a), Some(&Operand::Plain(b))) => {
                    operands::are_one_argument(a, b)
                        && (signature.function.is_declaration() || operands::are_one_parameter(params[0], params[1]))
                }
                _ => false,
            };
        1 + usize::from(is_pair)
    }

    fn argument(&mut self, marked: Option<Activity>, stride: Option<Value<'ctx>>) -> Result<(), Refusal> {
        let (first, span, name) = (self.call.arguments.len(), self.span(), self.call.signature.name());
        let what = format!("argument {} of `{name}`", first + 1);
        let values = self.take(span, &what)?;
        let mut parameters = self.call.signature.parameters[first..first + span].to_vec();
        for parameter in parameters.iter_mut().filter(|it| span == 1 || it.activity != Activity::Const) {
            parameter.activity = marked.unwrap_or(parameter.activity);
        }

        let mut shadows: Vec<Vec<Source<'ctx>>> = Vec::new();
        let is_pointer = span == 1 && parameters[0].ty.is_pointer();
        let can_have_shadow =
            self.call.signature.mode == Mode::Forward || parameters.iter().any(|it| it.ty.is_pointer());
        if can_have_shadow && parameters.iter().any(|parameter| parameter.activity == Activity::Dup) {
            for direction in 0..self.call.signature.width {
                shadows.push(match (stride, shadows.first().map(|first| first[0])) {
                    (Some(_), _) if !is_pointer => {
                        return refuse(format!("{what} is no pointer, so it has no stride"), "use `enzyme_dup`");
                    }
                    (Some(stride), Some(Source::Operand(start))) => vec![Source::Strided(start, stride, direction)],
                    _ => self.take(span, &format!("the shadow of {what}"))?,
                });
            }
        }
        for (piece, (mut parameter, value)) in parameters.into_iter().zip(values).enumerate() {
            let mut shadows: Vec<_> = shadows.iter().map(|shadow| shadow[piece]).collect();
            let known = |source| if let Source::Operand(value) = source { operands::function(value) } else { None };
            // Code has no derivative to hold, and a null shadow has no room for one.
            let is_null =
                |shadow: &Source<'ctx>| matches!(shadow, Source::Operand(it) if it.is_constant() && it.is_zero());
            if parameter.has_shadow_pointer() && (known(value).is_some() || shadows.iter().all(is_null)) {
                parameter.activity = Activity::Const;
            }
            if parameter.activity != Activity::Dup {
                shadows.clear();
            }
            if let (Activity::Const, Source::Operand(operand)) = (parameter.activity, value) {
                parameter.fixed = Some(operand).filter(|it| it.is_constant()).or(known(value).filter(|_| is_pointer));
            }
            let operand = |source: &Source<'ctx>| if let Source::Operand(value) = *source { Some(value) } else { None };
            parameter.given = [operand(&value), shadows.first().and_then(operand)];
            self.call.signature.parameters[first + piece] = parameter;
            self.call.arguments.push(Argument { value, shadows });
        }
        Ok(())
    }

    /// The values for the next `span` parameters.
    fn take(&mut self, span: usize, what: &str) -> Result<Vec<Source<'ctx>>, Refusal> {
        let (signature, mut values) = (&self.call.signature, Vec::new());
        for parameter in &signature.parameters[self.call.arguments.len()..][..span] {
            let given = match self.rest.pop_front() {
                // A call can run out of registers where the function does not.
                Some(Operand::Copied(address, ty))
                    if parameter.copied.is_none() && operands::registers(signature.layout, ty) == span =>
                {
                    return Ok((0..span as i64).map(|piece| Source::Field(address, 8 * piece)).collect());
                }
                Some(Operand::Copied(_, ty)) if parameter.copied.is_none() => ty,
                Some(Operand::Plain(value) | Operand::Copied(value, _)) if is_convertible(value.ty(), parameter.ty) => {
                    values.push(Source::Operand(value));
                    continue;
                }
                Some(Operand::Plain(value) | Operand::Copied(value, _)) => value.ty(),
                Some(Operand::Marker(_)) | None => {
                    let help = "pass one for each direction, or put `enzyme_const` before the argument";
                    return refuse(format!("too few arguments: {what} is missing"), help);
                }
            };
            let help = "a variadic call converts nothing: write 2.0 for a double, and a shadow after each pointer";
            return refuse(format!("{what} is `{given}`, where `{}` is needed", parameter.ty), help);
        }
        Ok(values)
    }
}
