//! An interpreter over dual numbers. It shares nothing with the pass, and rounds as the printed program does.

pub mod dual;
pub mod method;
mod operations;

use self::dual::Dual;
use self::operations::{Arithmetic, index_from, weighted_sum};
use crate::language::hazard::Hazard;
use crate::language::program::*;
use crate::language::route::Route;
use crate::language::scan::{BACKGROUND, Scan};
use std::array;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

const LARGEST_VALUE: f64 = 1e3;
const MOST_STEPS: usize = 5000;

pub struct Expected {
    pub value: f64,
    pub gradient: [f64; LENGTH],
    pub scratch: [f64; LENGTH],
    pub tolerance: f64,
    /// The Hessian times `DIRECTION`.
    pub product: [f64; LENGTH],
    pub product_tolerance: f64,
    /// Those that the run met.
    pub hazards: BTreeSet<Hazard>,
}

/// An element of a buffer. A store replaces it, and only [`Statement::Set`] writes through it, so no other statement
/// can tell a clone from a copy.
type Handle = Rc<Cell<Dual>>;

fn handle(value: Dual) -> Handle {
    Rc::new(Cell::new(value))
}

/// Why a block ended early.
enum Exit {
    Break(usize),
    Continue(usize),
    Return(Dual),
}

struct Machine<'a> {
    program: &'a Program,
    memory: Vec<Vec<Handle>>,
    steps: usize,
    arithmetic: Arithmetic,
    hazards: BTreeSet<Hazard>,
}

struct Frame<'a, 'b> {
    machine: &'b mut Machine<'a>,
    function: &'a Function,
    calls_left: usize,
    scalars: [Dual; SCALARS],
    counters: Vec<usize>,
    // These are indices into the machine's memory.
    parameters: [usize; 3],
    pointer: usize,
    first_local: usize,
}

/// Nothing if the program has no clear answer.
pub fn expect(program: &Program) -> Option<Expected> {
    let input = (0..LENGTH).map(|axis| handle(Dual::input(program.input[axis], axis))).collect();
    let constant = program.constant.map(Dual::constant).map(handle).to_vec();
    let memory = vec![input, constant.clone(), constant];
    // These two lie outside the functions, so every run meets them.
    let hazards = BTreeSet::from([Hazard::TiedArgument, Hazard::Magnitudes]);
    let mut machine = Machine { program, memory, steps: 0, arithmetic: Arithmetic::default(), hazards };
    let result = machine.call(0, CALL_DEPTH, machine.memory[0][0].get(), [0, 1, 2]);
    let precision = if machine.arithmetic.has_narrowed { 1e-5 } else { 1e-11 };
    (!machine.arithmetic.is_doubtful).then(|| Expected {
        value: result.value,
        gradient: result.gradient,
        scratch: array::from_fn(|index| machine.memory[2][index].get().value),
        tolerance: (1.0 + result.magnitude) * precision,
        product: result.product,
        product_tolerance: (1.0 + result.magnitude + result.product_magnitude) * precision,
        hazards: machine.hazards,
    })
}

impl Machine<'_> {
    fn call(&mut self, function: usize, calls_left: usize, argument: Dual, parameters: [usize; 3]) -> Dual {
        let function = &self.program.functions[function];
        let scalars = [argument, self.memory[parameters[0]][1].get(), self.memory[parameters[1]][0].get()];
        let first_local = self.memory.len();
        for (local, &(container, element)) in function.locals.iter().enumerate() {
            let first = self.arithmetic.encode(element, Variant::Wide, scalars[local]);
            // `vec!` clones one element, and the arrays are spelled out.
            let cells = if container == Container::Vec {
                vec![handle(first); LENGTH]
            } else {
                [first; LENGTH].map(handle).to_vec()
            };
            self.memory.push(cells);
        }
        let (counters, pointer) = (Vec::new(), parameters[1]);
        let mut frame =
            Frame { machine: self, function, calls_left, scalars, counters, parameters, pointer, first_local };
        if let Err(Exit::Return(result)) = frame.block(&function.body) {
            return result;
        }
        let [a, b, c] = frame.scalars;
        frame.evaluate(&function.result).plus(1.0, a).plus(0.5, b).plus(0.25, c)
    }
}

impl Frame<'_, '_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), Exit> {
        block.iter().try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, statement: &Statement) -> Result<(), Exit> {
        self.machine.steps += 1;
        if self.machine.steps > MOST_STEPS {
            self.machine.arithmetic.is_doubtful = true;
            return Err(Exit::Return(Dual::constant(0.0)));
        }
        match statement {
            Statement::Assign(scalar, value) => self.scalars[*scalar] = self.evaluate(value),
            Statement::Store(place, stored) => *self.place(place) = self.stored(place.buffer, stored),
            Statement::Edit(buffer, edit) => self.edit(*buffer, edit),
            Statement::Point(buffer) => self.pointer = self.address(*buffer),
            Statement::Share(to, from) => *self.place(to) = self.place(from).clone(),
            Statement::Set(place, value) => {
                self.machine.hazards.insert(Hazard::Sharing);
                let value = self.evaluate(value);
                self.place(place).set(value);
            }
            Statement::Show(..) => _ = self.machine.hazards.insert(Hazard::Formatting),
            Statement::Scan(scan, scalar, value) => {
                let value = self.evaluate(value);
                self.scalars[*scalar] = self.scalars[*scalar].plus(1.0, self.scan(scan, value));
            }
            Statement::Closure(route, body) => self.closure(*route, body)?,
            Statement::Call { result, function, argument, buffers } if self.calls_left > 0 => {
                let (argument, parameters) = (self.evaluate(argument), buffers.map(|buffer| self.address(buffer)));
                self.scalars[*result] = self.machine.call(*function, self.calls_left - 1, argument, parameters);
            }
            Statement::If(condition, blocks) => self.block(&blocks[usize::from(!self.holds(*condition))])?,
            Statement::Match(scalar, arms) => self.block(&arms[self.index(&Index::Data(*scalar), LENGTH).min(2)])?,
            Statement::Loop(trips, body) => self.repeat(self.index(trips, LENGTH) + 1, body)?,
            Statement::Break(condition, depth) if self.holds(*condition) => return Err(Exit::Break(*depth)),
            Statement::Continue(condition, depth) if self.holds(*condition) => return Err(Exit::Continue(*depth)),
            Statement::Return(condition, value) if self.holds(*condition) => {
                return Err(Exit::Return(self.evaluate(value)));
            }
            Statement::Call { .. } | Statement::Break(..) | Statement::Continue(..) | Statement::Return(..) => {}
        }
        Ok(())
    }

    fn repeat(&mut self, trips: usize, body: &[Statement]) -> Result<(), Exit> {
        let own_depth = self.counters.len();
        for counter in 0..trips {
            self.counters.push(counter);
            let exit = self.block(body);
            self.counters.pop();
            match exit {
                Err(Exit::Break(depth)) if depth == own_depth => break,
                Err(Exit::Continue(depth)) if depth == own_depth => {}
                _ => exit?,
            }
        }
        Ok(())
    }

    fn scan(&mut self, scan: &Scan, value: Dual) -> Dual {
        self.machine.hazards.insert(Hazard::Wrapping);
        let (mut table, [first, second]) = (vec![Dual::constant(BACKGROUND); scan.length], scan.chosen);
        let mut multiply = |a, b| self.machine.arithmetic.binary(Binary::Multiply, a, b);
        if scan.writes {
            scan.visits().into_iter().for_each(|at| table[at] = value.plus(0.5, table[at]));
            return multiply(table[first], table[second]);
        }
        table[first] = value;
        table[second] = multiply(Dual::constant(0.5), value);
        scan.visits().into_iter().fold(Dual::constant(0.0), |sum, at| sum.plus(1.0, multiply(table[at], table[at])))
    }

    fn closure(&mut self, route: Route, body: &[Statement]) -> Result<(), Exit> {
        self.machine.hazards.insert(route.hazard());
        let mut items = self.scalars;
        match route {
            Route::Retain => {
                items.iter().try_for_each(|_| self.block(body))?;
                self.scalars[0] = weighted_sum(items.into_iter().filter(|item| item.value > -0.375));
            }
            Route::Sort(_) => {
                self.block(body)?;
                items.sort_by(|a, b| a.value.total_cmp(&b.value));
                items.windows(2).for_each(|pair| self.machine.arithmetic.doubt_tie(pair[0], pair[1]));
                self.scalars[0] = weighted_sum(items);
            }
            Route::Call(_) | Route::Drop(_) | Route::Format(_) | Route::Checkpoint => self.block(body)?,
        }
        Ok(())
    }

    fn edit(&mut self, buffer: Buffer, edit: &Edit) {
        let address = self.address(buffer);
        let mut cells = self.machine.memory[address].clone();
        let length = cells.len();
        match *edit {
            Edit::Swap(ref a, ref b) => cells.swap(self.index(a, length), self.index(b, length)),
            Edit::Reverse => cells.reverse(),
            Edit::Fill(ref stored) => cells.fill(self.stored(buffer, stored)),
            Edit::CopyWithin { from, to, count } => {
                cells[to..to + count].clone_from_slice(&self.cells(buffer)[from..from + count])
            }
            Edit::CopyFrom(other) => cells[..LENGTH].clone_from_slice(&self.cells(other)[..LENGTH]),
            Edit::Push(ref stored) => cells.push(self.stored(buffer, stored)),
            Edit::Pop => cells.truncate(LENGTH.max(length - 1)),
            Edit::Resize(length, ref stored) => cells.resize(length, self.stored(buffer, stored)),
            Edit::ReplaceByClone(other) => cells.clone_from(self.cells(other)),
            Edit::Exchange(other) => std::mem::swap(&mut cells, self.cells(other)),
        }
        self.machine.memory[address] = cells;
    }

    fn evaluate(&mut self, expression: &Expression) -> Dual {
        let result = match expression {
            Expression::Literal(value) => Dual::constant(*value),
            Expression::Scalar(scalar) => self.scalars[*scalar],
            Expression::Load(place) => self.place(place).get(),
            Expression::Sum(buffer) => weighted_sum(self.cells(*buffer).iter().map(|cell| cell.get())),
            Expression::Unary(operation, operand) => {
                let operand = self.evaluate(operand);
                self.machine.arithmetic.unary(*operation, operand)
            }
            Expression::Binary(operation, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.evaluate(operand));
                self.machine.arithmetic.binary(*operation, a, b)
            }
            Expression::Select(condition, options) => self.evaluate(&options[usize::from(!self.holds(*condition))]),
        };
        self.machine.arithmetic.is_doubtful |=
            !(result.value.abs() < LARGEST_VALUE && result.magnitude < LARGEST_VALUE);
        result
    }

    fn stored(&mut self, buffer: Buffer, stored: &Stored) -> Handle {
        let value = self.evaluate(&stored.value);
        handle(self.machine.arithmetic.encode(self.function.element(buffer), stored.variant, value))
    }

    fn place(&mut self, place: &Place) -> &mut Handle {
        let alias = place.alias.filter(|&(condition, _)| self.holds(condition));
        let buffer = alias.map_or(place.buffer, |(_, other)| other);
        let length = self.cells(buffer).len();
        let index = self.index(&place.index, length);
        &mut self.cells(buffer)[index]
    }

    fn cells(&mut self, buffer: Buffer) -> &mut Vec<Handle> {
        if matches!(buffer, Buffer::Local(local) if matches!(self.function.locals[local].0, Container::Unaligned { .. }))
        {
            self.machine.hazards.insert(Hazard::Packing);
        }
        let address = self.address(buffer);
        &mut self.machine.memory[address]
    }

    fn address(&self, buffer: Buffer) -> usize {
        match buffer {
            Buffer::Input => self.parameters[0],
            Buffer::Constant => self.parameters[1],
            Buffer::Scratch => self.parameters[2],
            Buffer::Pointer => self.pointer,
            Buffer::Local(local) => self.first_local + local,
        }
    }

    fn index(&self, index: &Index, length: usize) -> usize {
        match *index {
            Index::Fixed(index) => index,
            Index::Counter(depth, offset) => (self.counters[depth] + offset) % LENGTH,
            Index::Wrapping { depth, start, stride } => {
                (self.counters[depth] * usize::from(stride) + usize::from(start)) % 256 / 64
            }
            Index::Data(scalar) => index_from(self.scalars[scalar].value),
            Index::Last => length - 1,
        }
    }

    fn holds(&self, condition: Condition) -> bool {
        self.scalars[condition.scalar].value > condition.threshold
    }
}
