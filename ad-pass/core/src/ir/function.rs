//! A function: blocks, instructions and values in arenas.

use super::{Block, Fork, Global, Inst, Op, Origin, Rows, Text, Type, Value, extended};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Its parameters are the function's.
    pub entry: Block,
    pub results: Vec<Type>,
    /// The input function whose target features and personality this one keeps.
    pub origin: Option<Origin>,
    pub kind: FunctionKind,
    /// Of a dispatcher: its calls of functions that are known by name, and those functions.
    pub known_callees: Vec<(Inst, Global)>,
    /// Nothing varies in it, or in what it calls.
    pub is_inactive: bool,
    /// The calls whose reverse is to run them again.
    pub checkpoints: Vec<Inst>,
    /// The headers of the loops that only run what their versions in lanes have left.
    pub in_lanes: Vec<Block>,
    /// The loops whose tapes may be laid out in columns.
    pub rows: Vec<Rows>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub values: PrimaryMap<Value, ValueData>,
    constants: FxHashMap<(Type, Constant), Value>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FunctionKind {
    Plain,
    /// It stands for a library's function, which may run in its place.
    Model,
    /// It stands for a call that forks, and does the same with no scheduler.
    Fork(Fork),
    /// The serial meaning of a parallel loop, with that call's [operands](super::parallel).
    ParallelLoop,
    /// A library's recursion that splits the work of a parallel iterator.
    Splitter,
    /// The body of the parallel loop that such a recursion becomes.
    Leaves,
    /// It calls whichever of its candidates its last parameter points to. If it `drops`, those are destructors.
    Dispatcher {
        drops: bool,
    },
    /// It runs a loop's iterations side by side, and is called only on a processor that has wide vectors.
    Lanes,
}

#[derive(Clone, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// For the loop that it is the latch of.
    pub hint: Option<LoopHint>,
    /// The first edge of its branch only saves time: the second would do the same.
    pub skips: bool,
    /// Its branch nearly always takes the first edge.
    pub is_predictable: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum LoopHint {
    NoVectors,
    /// One vector per iteration, which leaves fewer iterations over for scalar code.
    OneVector,
}

#[derive(Clone)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub block: Block,
    pub origin: Option<Origin>,
    /// Where a panic in this call goes. No path from there returns.
    pub unwind: Option<Box<Edge>>,
    /// Its result is the address of a shadow that does not come from another shadow.
    pub makes_shadow: bool,
    /// What to report if it finds no memory for the tape.
    pub if_full: Option<Text>,
}

#[derive(Clone, Copy)]
pub struct ValueData {
    pub ty: Type,
    pub def: Def,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Def {
    Param(Block),
    Result(Inst),
    Constant(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bits(u128),
    Undefined,
    Address(Global, i64),
    Text(Text),
    Other(Origin),
}

#[derive(Clone)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Value>,
}

impl Edge {
    pub fn to(to: Block) -> Self {
        Edge { to, args: Vec::new() }
    }
}

#[derive(Clone, Default)]
pub struct Exit {
    pub kind: ExitKind,
    pub args: Values,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ExitKind {
    Jump,
    /// The first edge if the operand is true.
    Branch,
    /// One edge for each case, and then the default.
    Switch(Vec<u128>),
    Return,
    Resume,
    #[default]
    Unreachable,
}

impl Exit {
    pub fn jump(to: Block, args: Vec<Value>) -> Self {
        Exit { kind: ExitKind::Jump, args: Values::new(), edges: vec![Edge { to, args }] }
    }

    pub fn branch(condition: Value, if_true: Edge, if_false: Edge) -> Self {
        Exit { kind: ExitKind::Branch, args: Values::from_slice(&[condition]), edges: vec![if_true, if_false] }
    }

    /// Takes edge number `selector`.
    pub fn choose(selector: Value, edges: Vec<Edge>) -> Self {
        let cases = (0..edges.len() as u128 - 1).collect();
        Exit { kind: ExitKind::Switch(cases), args: Values::from_slice(&[selector]), edges }
    }

    pub fn ret(values: &[Value]) -> Self {
        Exit { kind: ExitKind::Return, args: Values::from_slice(values), edges: Vec::new() }
    }
}

impl Function {
    pub fn new(name: String, origin: Option<Origin>) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData::default());
        Function {
            name,
            entry,
            results: Vec::new(),
            origin,
            kind: FunctionKind::Plain,
            known_callees: Vec::new(),
            is_inactive: false,
            checkpoints: Vec::new(),
            in_lanes: Vec::new(),
            rows: Vec::new(),
            blocks,
            insts: PrimaryMap::new(),
            values: PrimaryMap::new(),
            constants: FxHashMap::default(),
        }
    }

    pub fn dispatches(&self) -> bool {
        matches!(self.kind, FunctionKind::Dispatcher { .. })
    }

    pub fn drops(&self) -> bool {
        self.kind == FunctionKind::Dispatcher { drops: true }
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry].params
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Param(block) });
        self.blocks[block].params.push(value);
        value
    }

    /// Makes an instruction that belongs to `block` but is not yet in its list.
    pub fn new_inst(&mut self, block: Block, op: Op, args: &[Value]) -> Inst {
        let args = Values::from_slice(args);
        self.insts.push(InstData {
            op,
            args,
            results: Values::new(),
            block,
            origin: None,
            unwind: None,
            makes_shadow: false,
            if_full: None,
        })
    }

    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Result(inst) });
        self.insts[inst].results.push(value);
        value
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        let values = &mut self.values;
        *self
            .constants
            .entry((ty, constant))
            .or_insert_with(|| values.push(ValueData { ty, def: Def::Constant(constant) }))
    }

    /// An integer or address. Types wider than 128 bits are filled with zeros.
    pub fn int(&mut self, ty: Type, number: i128) -> Value {
        let mask = u128::MAX >> 128u32.saturating_sub(ty.bits());
        self.constant(ty, Constant::Bits(number as u128 & mask))
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty {
            Type::F32 => (number as f32).to_bits().into(),
            Type::F80 => extended::from_f64(number),
            _ => number.to_bits().into(),
        };
        self.constant(ty, Constant::Bits(bits))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(ty, Constant::Bits(0))
    }

    pub fn as_bits(&self, value: Value) -> Option<u128> {
        match self.values[value].def {
            Def::Constant(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The value of an integer constant of at most 64 bits, read as signed.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let unused = 64u32.checked_sub(self.ty(value).bits())?;
        Some((self.as_bits(value)? as i64) << unused >> unused)
    }

    pub fn as_float(&self, value: Value) -> Option<f64> {
        let bits = self.as_bits(value)?;
        Some(match self.ty(value) {
            Type::F32 => f32::from_bits(bits as u32).into(),
            Type::F80 => extended::to_f64(bits),
            _ => f64::from_bits(bits as u64),
        })
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.values[value].def == Def::Constant(Constant::Undefined)
    }

    pub fn def_inst(&self, value: Value) -> Option<&InstData> {
        match self.values[value].def {
            Def::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// `None` for a constant.
    pub fn def_block(&self, value: Value) -> Option<Block> {
        match self.values[value].def {
            Def::Param(block) => Some(block),
            Def::Result(inst) => Some(self.insts[inst].block),
            Def::Constant(_) => None,
        }
    }

    /// Gives an instruction's results another meaning, which owes nothing to the input.
    pub fn redefine(&mut self, inst: Inst, op: Op, args: &[Value]) {
        let data = &mut self.insts[inst];
        (data.op, data.args, data.origin, data.unwind) = (op, args.into(), None, None);
    }

    /// Moves the last instruction of a block up to just after its operands.
    pub fn move_up(&mut self, inst: Inst) {
        let (block, args) = (self.insts[inst].block, self.insts[inst].args.clone());
        let defines = |other: &Inst| self.insts[*other].results.iter().any(|result| args.contains(result));
        let insts = &self.blocks[block].insts;
        let place = insts.iter().rposition(defines).map_or(0, |index| index + 1);
        self.blocks[block].insts[place..].rotate_right(1);
    }

    /// The block's edges, those for unwinding first.
    pub fn all_edges(&self, block: Block) -> impl Iterator<Item = &Edge> {
        let data = &self.blocks[block];
        data.insts.iter().filter_map(|&inst| self.insts[inst].unwind.as_deref()).chain(&data.exit.edges)
    }

    pub fn edge_mut(&mut self, from: Block, to: Block) -> &mut Edge {
        self.blocks[from].exit.edges.iter_mut().find(|edge| edge.to == to).expect("the blocks are joined")
    }

    pub fn edge(&self, from: Block, to: Block) -> &Edge {
        self.blocks[from].exit.edges.iter().find(|edge| edge.to == to).expect("the blocks are joined")
    }
}
