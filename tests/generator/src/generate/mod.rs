//! From a seed to a program.

mod features;

use self::features::Features;
use crate::language::hazard::Hazard;
use crate::language::magnitudes::Probe;
use crate::language::program::*;
use crate::language::random::pick;
use crate::language::route::{Format, Route};
use crate::language::scan::Scan;
use crate::oracle::{self, Expected};
use fastrand::Rng;
use std::array;

struct Generator<'a> {
    rng: &'a mut Rng,
    features: &'a Features,
    locals: [(Container, Element); LOCALS],
    writes_scratch: bool,
    loop_depth: usize,
    /// Inside a closure, the depth of the loops around it.
    closure_depth: Option<usize>,
    statements_left: usize,
}

/// The first program from this seed that the oracle can judge, that runs its hazards and whose gradient is not zero.
pub fn program(seed: u64) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let features = Features::random(seed, rng);
    let is_tied = features.has(Hazard::TiedArgument);
    let argument = if is_tied { Argument::Tied { caches: rng.u8(..4) > 0 } } else { Argument::Slice };
    let probe = features.has(Hazard::Magnitudes).then(|| Probe::random(&mut rng.fork()));
    let is_useful = |expected: Expected| {
        expected.gradient.iter().any(|&slope| slope != 0.0) && expected.hazards.is_superset(&features.hazards)
    };
    loop {
        let functions = (0..features.functions)
            .map(|index| function(rng, &features, if index == 0 { Role::Loss } else { Role::Callee }))
            .collect();
        let [input, constant] = array::from_fn(|_| array::from_fn(|_| number(rng)));
        let (hazards, probe) = (features.hazards.clone(), probe.clone());
        let program = Program { seed, functions, input, constant, hazards, argument, probe };
        if oracle::expect(&program).is_some_and(is_useful) {
            return program;
        }
    }
}

/// Zero and one are common, because compilers and `vec!` treat them specially.
fn number(rng: &mut Rng) -> f64 {
    if rng.u8(..8) == 0 { f64::from(rng.u8(..2)) } else { f64::from(rng.i32(-200..=200)) / 100.0 }
}

enum Role {
    Loss,
    Callee,
}

fn function(rng: &mut Rng, features: &Features, role: Role) -> Function {
    let is_loss = matches!(role, Role::Loss);
    let locals = array::from_fn(|_| (pick(rng, &features.containers), pick(rng, &features.elements)));
    let statements_left = if is_loss { rng.usize(5..16) } else { rng.usize(2..7) };
    // An active value in captured memory takes the slow path, which has no checkpoints.
    let writes_scratch = (features.scratch || features.functions > 1)
        && !(is_loss && features.has(Hazard::Checkpoints) && rng.u8(..4) > 0);
    let mut generator =
        Generator { rng, features, locals, writes_scratch, loop_depth: 0, closure_depth: None, statements_left };
    let body = generator.block(statements_left);
    // Reading what was written makes a wrong adjoint in memory show.
    let written = generator.writable();
    let result = Expression::Binary(Binary::Add, Box::new([Expression::Sum(written), generator.expression(1)]));
    Function { is_inlinable: rng.u8(..4) == 0, locals, body, result }
}

impl Generator<'_> {
    fn block(&mut self, longest: usize) -> Vec<Statement> {
        let mut block = Vec::new();
        while block.len() < longest && self.statements_left > 0 {
            self.statements_left -= 1;
            let statement = std::iter::repeat_with(|| self.statement()).flatten().next();
            block.extend(statement);
        }
        block
    }

    fn inner_block(&mut self) -> Vec<Statement> {
        let longest = self.rng.usize(1..5);
        self.block(longest)
    }

    /// Nothing if the kind that was drawn is not allowed here.
    fn statement(&mut self) -> Option<Statement> {
        let Features { branches, loops, aliases, bulk_edits, functions, .. } = *self.features;
        let (depth, outermost) = (self.loop_depth, self.closure_depth.unwrap_or(0));
        Some(match self.rng.u8(..32) {
            0..4 => Statement::Assign(self.scalar(), self.expression(2)),
            4..8 => Statement::Store(self.place(Self::writable), self.stored()),
            8..14 if bulk_edits => {
                let buffer = self.writable();
                Statement::Edit(buffer, self.edit(buffer)?)
            }
            14 if aliases => Statement::Point(pick(self.rng, &[Buffer::Input, Buffer::Constant])),
            15..18 if functions > 1 => self.call()?,
            18 if branches => Statement::If(self.condition(), array::from_fn(|_| self.inner_block())),
            19 if branches => Statement::Match(self.scalar(), array::from_fn(|_| self.block(1))),
            20..23 if loops && depth < 3 => {
                let trips = self.index();
                self.loop_depth += 1;
                let body = self.inner_block();
                self.loop_depth -= 1;
                Statement::Loop(trips, body)
            }
            23 if depth > outermost => Statement::Break(self.condition(), self.rng.usize(outermost..depth)),
            24 if depth > outermost => Statement::Continue(self.condition(), self.rng.usize(outermost..depth)),
            25 if branches && self.closure_depth.is_none() && self.rng.bool() => {
                Statement::Return(self.condition(), self.expression(2))
            }
            26.. => self.hazard()?,
            _ => return None,
        })
    }

    fn hazard(&mut self) -> Option<Statement> {
        let hazard = *self.rng.choice(&self.features.hazards)?;
        let [place, other] = array::from_fn(|_| self.place(Self::writable));
        Some(match (hazard, self.element(place.buffer), self.element(other.buffer)) {
            (Hazard::Wrapping, ..) if self.rng.bool() => {
                Statement::Scan(Scan::random(self.rng), self.scalar(), self.expression(1))
            }
            (Hazard::Sharing, Element::Shared, Element::Shared) if self.rng.bool() => Statement::Share(place, other),
            (Hazard::Sharing, Element::Shared, _) => Statement::Set(place, self.expression(2)),
            (Hazard::Formatting, Element::Cached { .. }, _) => Statement::Show(place, Format::random(self.rng)),
            _ if self.statements_left > 0 && self.rng.bool() => {
                let route = Route::random(hazard, self.rng)?;
                let outer_depth = self.closure_depth.replace(self.loop_depth);
                let mut body = self.inner_block();
                self.closure_depth = outer_depth;
                body.extend(self.update(place));
                Statement::Closure(route, body)
            }
            _ => return None,
        })
    }

    /// Scales a cell by a scalar, and adds it to that scalar. The slope is right only if this runs exactly once, and on
    /// the right state.
    fn update(&mut self, place: Place) -> [Statement; 2] {
        let (scalar, cell) = (self.scalar(), Expression::Load(place.clone()));
        let combine = |operation| Expression::Binary(operation, Box::new([cell.clone(), Expression::Scalar(scalar)]));
        let value = combine(pick(self.rng, &[Binary::Multiply, Binary::Damp]));
        [
            Statement::Store(place, Stored { value, variant: Variant::Wide }),
            Statement::Assign(scalar, combine(Binary::Add)),
        ]
    }

    fn call(&mut self) -> Option<Statement> {
        let buffers = [self.readable(), self.readable(), self.writable()];
        let is_wide = buffers.iter().all(|&buffer| self.element(buffer) == Element::Wide);
        (is_wide && !buffers[..2].contains(&buffers[2])).then(|| Statement::Call {
            result: self.scalar(),
            function: self.rng.usize(1..self.features.functions),
            argument: self.expression(1),
            buffers,
        })
    }

    fn edit(&mut self, buffer: Buffer) -> Option<Edit> {
        let other = self.readable();
        let is_vec = matches!(buffer, Buffer::Local(local) if self.locals[local].0 == Container::Vec);
        let is_same_type = match (buffer, other) {
            (Buffer::Local(a), Buffer::Local(b)) => a != b && self.locals[a] == self.locals[b],
            _ => false,
        };
        Some(match self.rng.u8(..14) {
            0 => Edit::Swap(self.index(), self.index()),
            1 => Edit::Reverse,
            2 => Edit::Fill(self.stored()),
            3 | 4 if self.element(buffer).is_copy() => {
                let count = self.rng.usize(1..LENGTH);
                Edit::CopyWithin {
                    from: self.rng.usize(..=LENGTH - count),
                    to: self.rng.usize(..=LENGTH - count),
                    count,
                }
            }
            5 if other != buffer && self.element(other) == self.element(buffer) => Edit::CopyFrom(other),
            6..9 if is_vec => Edit::Push(self.stored()),
            9 if is_vec => Edit::Pop,
            10 if is_vec => Edit::Resize(self.rng.usize(LENGTH..3 * LENGTH), self.stored()),
            11 | 12 if is_same_type => Edit::ReplaceByClone(other),
            13 if is_same_type => Edit::Exchange(other),
            _ => return None,
        })
    }

    fn expression(&mut self, depth: usize) -> Expression {
        if depth == 0 {
            return match self.rng.u8(..8) {
                0 => Expression::Literal(number(self.rng)),
                1..4 => Expression::Scalar(self.scalar()),
                _ => Expression::Load(self.place(Self::readable)),
            };
        }
        match self.rng.u8(..8) {
            0 => self.expression(0),
            1 | 2 => Expression::Unary(self.unary(), Box::new(self.expression(depth - 1))),
            3 if self.features.branches => Expression::Select(self.condition(), self.operands(depth)),
            _ => Expression::Binary(self.binary(), self.operands(depth)),
        }
    }

    fn operands(&mut self, depth: usize) -> Box<[Expression; 2]> {
        Box::new(array::from_fn(|_| self.expression(depth - 1)))
    }

    fn unary(&mut self) -> Unary {
        use Unary::*;
        if self.features.bit_tricks && self.rng.bool() {
            let through_bytes = ThroughBytes(self.rng.usize(..8), self.rng.usize(..8));
            pick(self.rng, &[FlipSignBit, ClearSignBit, through_bytes])
        } else if self.features.has(Hazard::Callbacks) && self.rng.u8(..4) == 0 {
            ThroughTable
        } else if self.features.elements.contains(&Element::Narrow) && self.rng.bool() {
            NarrowSquare
        } else {
            pick(self.rng, &[Sin, Sin, Tanh, Tanh, Negate, Abs, Floor])
        }
    }

    fn binary(&mut self) -> Binary {
        use Binary::*;
        if self.features.bit_tricks && self.rng.u8(..4) == 0 {
            pick(self.rng, &[CopySign, ThroughPair])
        } else {
            pick(self.rng, &[Add, Add, Subtract, Multiply, Multiply, Multiply, Damp, Max])
        }
    }

    fn stored(&mut self) -> Stored {
        let value = match self.rng.u8(..10) {
            0 => Expression::Literal(0.0),
            1 => Expression::Literal(number(self.rng)),
            _ => self.expression(1),
        };
        Stored { value, variant: pick(self.rng, &[Variant::Wide, Variant::Narrow, Variant::Count, Variant::Boxed]) }
    }

    fn place(&mut self, choose: fn(&mut Self) -> Buffer) -> Place {
        let (buffer, other) = (choose(self), choose(self));
        let may_alias = self.features.aliases && other != buffer && self.element(other) == self.element(buffer);
        let alias = (may_alias && self.rng.bool()).then(|| (self.condition(), other));
        Place { buffer, alias, index: self.index() }
    }

    fn index(&mut self) -> Index {
        match self.rng.u8(..8) {
            0 | 1 if self.loop_depth > 0 && self.features.has(Hazard::Wrapping) => Index::Wrapping {
                depth: self.rng.usize(..self.loop_depth),
                start: self.rng.u8(..),
                stride: self.rng.u8(..) | 1,
            },
            0..4 if self.loop_depth > 0 => Index::Counter(self.rng.usize(..self.loop_depth), self.rng.usize(..2)),
            4 | 5 => Index::Data(self.scalar()),
            6 => Index::Last,
            _ => Index::Fixed(self.rng.usize(..LENGTH)),
        }
    }

    fn readable(&mut self) -> Buffer {
        match self.rng.u8(..8) {
            0 | 1 => Buffer::Input,
            2 => Buffer::Constant,
            3 if self.features.aliases => Buffer::Pointer,
            _ => self.writable(),
        }
    }

    fn writable(&mut self) -> Buffer {
        let is_scratch = self.writes_scratch && self.rng.u8(..3) == 0;
        if is_scratch { Buffer::Scratch } else { Buffer::Local(pick(self.rng, &[0, 0, 0, 1, 1, 2])) }
    }

    fn element(&self, buffer: Buffer) -> Element {
        if let Buffer::Local(local) = buffer { self.locals[local].1 } else { Element::Wide }
    }

    fn scalar(&mut self) -> usize {
        self.rng.usize(..SCALARS)
    }

    fn condition(&mut self) -> Condition {
        Condition { scalar: self.scalar(), threshold: number(self.rng) / 2.0 }
    }
}
