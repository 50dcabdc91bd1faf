//! Branches, calls, and the instructions at which threads meet.

use super::body::{Body, Name, SINK};
use super::opcode::Opcode;
use super::operands::{Argument, WRONG_OPERANDS};
use super::tokens::Parsed;
use super::{Barrier, Call, Collective, Exchange, Operand, Operation, Special, Vote};

impl<'a> Body<'a, '_> {
    pub fn control(&mut self, opcode: &mut Opcode, arguments: &[Argument<'a>]) -> Parsed {
        if opcode.name != "vote" {
            opcode.has("uni");
        }
        let operation = match (opcode.name, arguments) {
            ("bra", [Argument::Name(label, 0)]) => Operation::Branch(self.target(label)),
            ("brx", [index, Argument::Name(table, 0)]) if opcode.has("idx") => {
                let labels = self.branch_tables.get(table).ok_or_else(|| format!("unknown table `{table}`"))?.clone();
                let targets = labels.into_iter().map(|label| self.target(label)).collect();
                Operation::BranchIndexed { index: self.source(index)?, targets }
            }
            ("call", _) => Operation::Call(self.call(arguments)?),
            ("ret", []) => Operation::Return,
            ("exit", []) => Operation::Exit,
            ("trap", []) => Operation::Trap,
            ("membar" | "fence", []) => {
                opcode.ordering();
                Operation::Nothing
            }
            ("prefetch", [_]) if opcode.has("global") && opcode.has("L1") => Operation::Nothing,
            ("nanosleep", [_]) if opcode.has("u32") => Operation::Nothing,
            ("activemask", [to]) if opcode.has("b32") => {
                Operation::Special { to: self.destination(to)?, value: Special::ActiveMask }
            }
            ("bar", [members]) if opcode.has("warp") && opcode.has("sync") => {
                self.collective(Exchange::Nothing, &[], &[], members)?
            }
            ("bar" | "barrier", _) => Operation::Barrier(self.barrier(opcode, arguments)?),
            ("shfl" | "vote" | "match", [to, from @ .., members]) if opcode.has("sync") => {
                if from.len() != if opcode.name == "shfl" { 3 } else { 1 } {
                    return Err(WRONG_OPERANDS.into());
                }
                self.collective(exchange(opcode)?, to.elements(), from, members)?
            }
            _ => return Err(opcode.unknown()),
        };
        self.emit(operation);
        Ok(())
    }

    fn call(&mut self, arguments: &[Argument]) -> Parsed<Call> {
        let (results, rest) = match arguments {
            [Argument::Parameters(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], arguments),
        };
        let (callee, arguments) = match rest {
            [callee, Argument::Parameters(arguments), ..] => (callee, &arguments[..]),
            [callee, ..] => (callee, &[][..]),
            [] => return Err(WRONG_OPERANDS.into()),
        };
        let variable = |argument: &Argument| {
            if let Argument::Name(name, 0) = argument
                && let Some(Name::Variable(index)) = self.look_up(name)
            {
                return Ok(index);
            }
            Err("a call's arguments must be `.param` variables".to_owned())
        };
        let result = results.first().map(variable).transpose()?;
        let arguments = arguments.iter().map(variable).collect::<Parsed<_>>()?;
        Ok(Call { callee: self.source(callee)?, arguments, result })
    }

    fn barrier(&mut self, opcode: &mut Opcode, arguments: &[Argument]) -> Parsed<Barrier> {
        opcode.has("cta");
        let is_aligned = opcode.has("aligned") || opcode.name == "bar";
        match (opcode.one_of(&["sync", "red"])?, arguments) {
            ("sync", &[Argument::Number(name)]) => Ok(Barrier { name, is_aligned, vote: None }),
            ("red", [to, Argument::Number(name), from]) => {
                opcode.next_type()?;
                let vote = match opcode.one_of(&["popc", "and", "or"])? {
                    "popc" => Vote::Count,
                    "and" => Vote::All,
                    _ => Vote::Any,
                };
                Ok(Barrier { name: *name, is_aligned, vote: Some((vote, self.destination(to)?, self.source(from)?)) })
            }
            _ => Err(format!("{}, with a thread count or a barrier chosen at run time", opcode.unknown())),
        }
    }

    fn collective(
        &mut self,
        exchange: Exchange,
        results: &[Argument],
        operands: &[Argument],
        members: &Argument,
    ) -> Parsed<Operation> {
        let (mut to, mut from) = ([SINK; 2], [Operand::Register(SINK); 3]);
        for (to, result) in to.iter_mut().zip(results) {
            *to = self.destination(result)?;
        }
        for (from, operand) in from.iter_mut().zip(operands) {
            *from = self.source(operand)?;
        }
        Ok(Operation::Collective(Box::new(Collective { exchange, to, from, members: self.source(members)? })))
    }
}

fn exchange(opcode: &mut Opcode) -> Parsed<Exchange> {
    let mode = opcode.one_of(&["up", "down", "bfly", "idx", "all", "any", "uni", "ballot"])?;
    Ok(match (opcode.name, mode, opcode.next_type()?.bits) {
        ("shfl", "up", 32) => Exchange::ShuffleUp,
        ("shfl", "down", 32) => Exchange::ShuffleDown,
        ("shfl", "bfly", 32) => Exchange::ShuffleButterfly,
        ("shfl", "idx", 32) => Exchange::ShuffleIndexed,
        ("vote", "all", 1) => Exchange::All,
        ("vote", "any", 1) => Exchange::Any,
        ("vote", "uni", 1) => Exchange::Uniform,
        ("vote", "ballot", 32) => Exchange::Ballot,
        ("match", "any", bits @ (32 | 64)) => Exchange::MatchAny(bits),
        ("match", "all", bits @ (32 | 64)) => Exchange::MatchAll(bits),
        _ => return Err(opcode.unknown()),
    })
}
