//! An instruction's operands, from their syntax to registers and constants.

use super::body::{Body, FRAME, Name, SINK};
use super::lanewise::binary;
use super::tokens::{Parsed, Tokens};
use super::{Lanes, Lanewise, Operand, Operation, Register, Special};
use crate::card::address::{self, CODE, SHARED};

#[derive(Clone)]
pub enum Argument<'a> {
    Number(u64),
    /// With an offset.
    Name(&'a str, u64),
    /// `!p`
    Not(Box<Self>),
    /// `[a]`
    Memory(Box<Self>),
    /// `{a, b}` or `a|b`
    Vector(Vec<Self>),
    /// `(a, b)`
    Parameters(Vec<Self>),
}

impl<'a> Argument<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        if tokens.is_at_number() {
            return Ok(Self::Number(tokens.number()?));
        }
        Ok(match tokens.take()? {
            "!" => Self::Not(Box::new(Self::parse(tokens)?)),
            "{" => Self::Vector(tokens.list("}", Self::parse)?),
            "(" => Self::Parameters(tokens.list(")", Self::parse)?),
            "[" => {
                let address = Self::parse(tokens)?;
                tokens.expect("]")?;
                Self::Memory(Box::new(address))
            }
            name if tokens.accept("|") => Self::Vector(vec![Self::Name(name, 0), Self::parse(tokens)?]),
            name => Self::Name(name, tokens.offset()?),
        })
    }

    /// A vector's elements, or the argument itself.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::Vector(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }
}

pub const WRONG_OPERANDS: &str = "the operands don't fit the instruction";

fn special(name: &str) -> Option<Special> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(match (name, ["x", "y", "z"].iter().position(|known| *known == axis)) {
        ("%tid", Some(axis)) => Special::Thread(axis),
        ("%ntid", Some(axis)) => Special::BlockSize(axis),
        ("%ctaid", Some(axis)) => Special::Block(axis),
        ("%nctaid", Some(axis)) => Special::GridSize(axis),
        ("%warpid", None) => Special::Warp,
        ("%smid", None) => Special::Multiprocessor,
        ("%nsmid", None) => Special::Multiprocessors,
        ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
        _ => return None,
    })
}

/// The special registers that depend on the lane alone.
fn fixed(name: &str) -> Option<Lanes> {
    let value: fn(usize) -> u64 = match name {
        "WARP_SZ" => |_| 32,
        "%nwarpid" => |_| 64,
        "%laneid" => |lane| lane as u64,
        "%lanemask_eq" => |lane| 1 << lane,
        "%lanemask_lt" => |lane| (1 << lane) - 1,
        "%lanemask_le" => |lane| (2 << lane) - 1,
        "%lanemask_gt" => |lane| !0 << lane << 1,
        "%lanemask_ge" => |lane| !0 << lane,
        _ => return None,
    };
    Some(std::array::from_fn(value))
}

impl Body<'_, '_> {
    fn constant_lanes(&mut self, lanes: Lanes) -> Operand {
        Operand::Constant(*self.constants.entry(lanes).or_insert_with(|| {
            self.function.constants.push(lanes);
            self.function.constants.len() - 1
        }))
    }

    pub fn constant(&mut self, value: u64) -> Operand {
        self.constant_lanes([value; 32])
    }

    pub fn compute(&mut self, to: Register, from: &[Operand], apply: Lanewise) {
        let from = std::array::from_fn(|index| from.get(index).copied().unwrap_or(Operand::Register(SINK)));
        self.emit(Operation::Compute { to, from, apply });
    }

    pub fn temporary(&mut self, from: &[Operand], apply: Lanewise) -> Operand {
        let to = self.new_register();
        self.compute(to, from, apply);
        Operand::Register(to)
    }

    pub fn destination(&self, argument: &Argument) -> Parsed<Register> {
        match argument {
            Argument::Name("_", 0) => Ok(SINK),
            Argument::Name(name, 0) => match self.look_up(name) {
                Some(Name::Register { register, .. }) => Ok(register),
                _ => Err(format!("unknown register `{name}`")),
            },
            _ => Err(WRONG_OPERANDS.into()),
        }
    }

    pub fn source(&mut self, argument: &Argument) -> Parsed<Operand> {
        if let Argument::Not(predicate) = argument {
            let from = [self.source(predicate)?, self.constant(1)];
            return Ok(self.temporary(&from, binary(|a, b| a ^ b)));
        }
        Ok(match self.base_and_offset(argument)? {
            (base, 0) => base,
            (base, offset) => {
                let from = [base, self.constant(offset)];
                self.temporary(&from, binary(u64::wrapping_add))
            }
        })
    }

    pub fn sources(&mut self, arguments: &[Argument]) -> Parsed<Vec<Operand>> {
        arguments.iter().map(|argument| self.source(argument)).collect()
    }

    /// A variable stands for its address in its own state space.
    pub fn base_and_offset(&mut self, argument: &Argument) -> Parsed<(Operand, u64)> {
        let (name, offset) = match *argument {
            Argument::Number(value) => return Ok((self.constant(value), 0)),
            Argument::Name(name, offset) => (name, offset),
            _ => return Err(WRONG_OPERANDS.into()),
        };
        Ok(match self.look_up(name) {
            Some(Name::Register { register, .. }) => (Operand::Register(register), offset),
            Some(Name::Variable(index)) => {
                let address = self.function.variables[index].extent.variable_address(index);
                (Operand::Register(FRAME), address.wrapping_add(offset))
            }
            Some(Name::Symbol(address)) => {
                let window = address::window(address);
                if [SHARED, CODE].contains(&window) && !self.function.mentions.contains(&address) {
                    self.function.mentions.push(address);
                }
                let address = if window == SHARED { address - SHARED } else { address };
                (self.constant(address.wrapping_add(offset)), 0)
            }
            None => match (fixed(name), special(name)) {
                (Some(lanes), _) => (self.constant_lanes(lanes), offset),
                (_, Some(value)) => {
                    let to = self.new_register();
                    self.emit(Operation::Special { to, value });
                    (Operand::Register(to), offset)
                }
                _ => return Err(format!("unknown symbol `{name}`")),
            },
        })
    }
}
