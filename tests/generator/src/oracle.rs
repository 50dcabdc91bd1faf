//! An interpreter over dual numbers. It shares nothing with the pass, and rounds as the printed program does.

use crate::dual::Dual;
use crate::program::*;
use std::array;

const LARGEST_VALUE: f64 = 1e3;
const MOST_STEPS: usize = 5000;
const KINK_WIDTH: f64 = 1e-6;

pub struct Expected {
    pub value: f64,
    pub gradient: [f64; LENGTH],
    pub scratch: [f64; LENGTH],
    pub tolerance: f64,
    /// The Hessian times `DIRECTION`.
    pub product: [f64; LENGTH],
    pub product_tolerance: f64,
}

/// Why a block ended early.
enum Exit {
    Break(usize),
    Continue(usize),
    Return(Dual),
}

struct Machine<'a> {
    program: &'a Program,
    memory: Vec<Vec<Dual>>,
    steps: usize,
    has_narrowed: bool,
    /// The run met a kink or a huge value, so that two right answers could differ.
    is_doubtful: bool,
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
    let input = (0..LENGTH).map(|axis| Dual::input(program.input[axis], axis)).collect();
    let constant = program.constant.map(Dual::constant).to_vec();
    let memory = vec![input, constant.clone(), constant];
    let mut machine = Machine { program, memory, steps: 0, has_narrowed: false, is_doubtful: false };
    let result = machine.call(0, CALL_DEPTH, machine.memory[0][0], [0, 1, 2]);
    let precision = if machine.has_narrowed { 1e-5 } else { 1e-11 };
    (!machine.is_doubtful).then(|| Expected {
        value: result.value,
        gradient: result.gradient,
        scratch: array::from_fn(|index| machine.memory[2][index].value),
        tolerance: (1.0 + result.magnitude) * precision,
        product: result.product,
        product_tolerance: (1.0 + result.magnitude + result.product_magnitude) * precision,
    })
}

impl Machine<'_> {
    fn call(&mut self, function: usize, calls_left: usize, argument: Dual, parameters: [usize; 3]) -> Dual {
        let function = &self.program.functions[function];
        let scalars = [argument, self.memory[parameters[0]][1], self.memory[parameters[1]][0]];
        let first_local = self.memory.len();
        for (local, &(_, element)) in function.locals.iter().enumerate() {
            let first = self.encode(element, Variant::Wide, scalars[local]);
            self.memory.push(vec![first; LENGTH]);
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

    /// What a load of the stored value gives.
    fn encode(&mut self, element: Element, variant: Variant, value: Dual) -> Dual {
        match (element, variant) {
            (Element::Narrow, _) | (Element::Slot, Variant::Narrow) => self.narrow(value),
            (Element::Slot, Variant::Count) => Dual::constant(value.value as i64 as f64),
            (Element::Record, _) => value.plus(0.5, self.narrow(value)),
            _ => value,
        }
    }

    fn narrow(&mut self, a: Dual) -> Dual {
        self.has_narrowed = true;
        Dual { value: f64::from(a.value as f32), ..a }
    }

    fn unary(&mut self, operation: Unary, a: Dual) -> Dual {
        let x = a.value;
        let (value, slope) = match operation {
            Unary::Sin => (x.sin(), x.cos()),
            Unary::Tanh => (x.tanh(), x.cosh().powi(-2)),
            Unary::Negate | Unary::FlipSignBit => (-x, -1.0),
            Unary::Abs | Unary::ClearSignBit => {
                self.is_doubtful |= x.abs() < KINK_WIDTH && a.varies();
                (x.abs(), x.signum())
            }
            Unary::Floor => (x.floor(), 0.0),
            Unary::NarrowSquare => (f64::from(x as f32 * x as f32), 2.0 * self.narrow(a).value),
            Unary::ThroughBytes(..) => (x, 1.0),
        };
        let curvature = match operation {
            Unary::Sin => -value,
            Unary::Tanh => -2.0 * value * slope,
            Unary::NarrowSquare => 2.0,
            _ => 0.0,
        };
        Dual::chain(value, [(a, slope)], [[curvature]])
    }

    fn binary(&mut self, operation: Binary, a: Dual, b: Dual) -> Dual {
        let (x, y) = (a.value, b.value);
        let (value, slope_a, slope_b) = match operation {
            Binary::Add => (x + y, 1.0, 1.0),
            Binary::Subtract => (x - y, 1.0, -1.0),
            Binary::Multiply => (x * y, y, x),
            Binary::Damp => {
                let divisor = 1.0 + y * y;
                (x / divisor, 1.0 / divisor, -2.0 * x * y / (divisor * divisor))
            }
            Binary::Max => {
                self.is_doubtful |= (x - y).abs() < KINK_WIDTH && (a.varies() || b.varies());
                (x.max(y), f64::from(x > y), f64::from(x <= y))
            }
            Binary::CopySign => {
                self.is_doubtful |= x.abs().min(y.abs()) < KINK_WIDTH;
                (x.copysign(y), x.signum() * y.signum(), 0.0)
            }
            Binary::ThroughPair => (self.narrow(a).value - self.narrow(b).value, 1.0, -1.0),
        };
        let (mixed, twice_in_b) = match operation {
            Binary::Multiply => (1.0, 0.0),
            Binary::Damp => (-2.0 * y * slope_a.powi(2), x * (6.0 * y * y - 2.0) * slope_a.powi(3)),
            _ => (0.0, 0.0),
        };
        Dual::chain(value, [(a, slope_a), (b, slope_b)], [[0.0, mixed], [mixed, twice_in_b]])
    }
}

impl Frame<'_, '_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), Exit> {
        block.iter().try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, statement: &Statement) -> Result<(), Exit> {
        self.machine.steps += 1;
        if self.machine.steps > MOST_STEPS {
            self.machine.is_doubtful = true;
            return Err(Exit::Return(Dual::constant(0.0)));
        }
        match statement {
            Statement::Assign(scalar, value) => self.scalars[*scalar] = self.evaluate(value),
            Statement::Store(place, stored) => *self.place(place) = self.stored(place.buffer, stored),
            Statement::Edit(buffer, edit) => self.edit(*buffer, edit),
            Statement::Point(buffer) => self.pointer = self.address(*buffer),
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

    fn edit(&mut self, buffer: Buffer, edit: &Edit) {
        let address = self.address(buffer);
        let mut cells = self.machine.memory[address].clone();
        let length = cells.len();
        match *edit {
            Edit::Swap(ref a, ref b) => cells.swap(self.index(a, length), self.index(b, length)),
            Edit::Reverse => cells.reverse(),
            Edit::Fill(ref stored) => cells.fill(self.stored(buffer, stored)),
            Edit::CopyWithin { from, to, count } => cells.copy_within(from..from + count, to),
            Edit::CopyFrom(other) => cells[..LENGTH].copy_from_slice(&self.cells(other)[..LENGTH]),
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
            Expression::Load(place) => *self.place(place),
            Expression::Sum(buffer) => {
                self.cells(*buffer).iter().fold(Dual::constant(0.0), |total, cell| cell.plus(-0.75, total))
            }
            Expression::Unary(operation, operand) => {
                let operand = self.evaluate(operand);
                self.machine.unary(*operation, operand)
            }
            Expression::Binary(operation, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.evaluate(operand));
                self.machine.binary(*operation, a, b)
            }
            Expression::Select(condition, options) => self.evaluate(&options[usize::from(!self.holds(*condition))]),
        };
        self.machine.is_doubtful |= !(result.value.abs() < LARGEST_VALUE && result.magnitude < LARGEST_VALUE);
        result
    }

    fn stored(&mut self, buffer: Buffer, stored: &Stored) -> Dual {
        let value = self.evaluate(&stored.value);
        self.machine.encode(self.function.element(buffer), stored.variant, value)
    }

    fn place(&mut self, place: &Place) -> &mut Dual {
        let alias = place.alias.filter(|&(condition, _)| self.holds(condition));
        let buffer = alias.map_or(place.buffer, |(_, other)| other);
        let length = self.cells(buffer).len();
        let index = self.index(&place.index, length);
        &mut self.cells(buffer)[index]
    }

    fn cells(&mut self, buffer: Buffer) -> &mut Vec<Dual> {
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
            Index::Data(scalar) => (self.scalars[scalar].value * 7.0) as i64 as usize % LENGTH,
            Index::Last => length - 1,
        }
    }

    fn holds(&self, condition: Condition) -> bool {
        self.scalars[condition.scalar].value > condition.threshold
    }
}
