//! The linear part of a derivative: what linearization writes, and forward mode and transposition read.
//!
//! Beside each block of a function stands a list of operations on tangents. They may use the function's values as
//! coefficients and addresses, but the function never uses a tangent.

use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Node};
use crate::ir::{Block, FuncId, Function, Generated, Inst, Op, Routine, Slope, Type, Value, Values, entities, product};
use crate::linearize::ThreadedLoop;
pub use crate::schedule::parallel::Sharing;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

entities! {
    /// The derivative of one float.
    Tangent "t";
}

#[derive(Clone, Copy)]
pub struct TangentData {
    pub ty: Type,
    /// Dominates every use. A tangent that a loop carries belongs to the block before the loop.
    pub block: Block,
}

#[derive(Clone)]
pub enum Linear {
    Sum {
        out: Tangent,
        terms: SmallVec<[(Tangent, Slope); 2]>,
    },
    /// Simultaneous assignments, for the parameters of the next block. `None` is zero.
    Moves(Vec<(Tangent, Option<Tangent>)>),

    Load {
        out: Tangent,
        address: Value,
        align: u32,
    },
    Store {
        address: Value,
        input: Tangent,
        align: u32,
    },
    /// Adds to a tangent in memory, as a GPU's other threads may at the same time. Its transpose only reads.
    AddShared {
        address: Value,
        input: Tangent,
        may_own: i64,
    },
    Seed {
        input: Tangent,
        weight: Value,
    },
    /// A result, whose tangent goes to the address, or whose adjoint comes from there.
    Output {
        input: Tangent,
        address: Value,
    },
    /// If `when` is not zero, nobody knows this tangent, and a result that depends on it is the error `text`.
    Unknown {
        out: Tangent,
        when: Value,
        text: Value,
    },
    /// The transpose of `Unknown`, as an enclosing derivative meets it: the tangent must then be zero.
    Forbid {
        input: Tangent,
        when: Value,
        text: Value,
    },
    /// An operation on ranges of shadow memory, for the sweep that moves the derivatives.
    Range {
        op: Op,
        args: Values,
    },
    /// An instruction that takes and gives tangents along with its values. `transpose` takes `args` and the adjoints
    /// of `outs`, and returns what to add to the adjoints of `inputs`.
    Through {
        inst: Inst,
        transpose: Op,
        args: Values,
        outs: Vec<Tangent>,
        inputs: Vec<Tangent>,
    },
}

impl Linear {
    /// The values of the function that its transpose needs.
    pub fn coefficients(&self) -> Values {
        match *self {
            Linear::Sum { ref terms, .. } => terms.iter().flat_map(|term| term.1.operands()).collect(),
            Linear::Moves(_) | Linear::Through { .. } => Values::new(),
            Linear::Load { address: value, .. }
            | Linear::Store { address: value, .. }
            | Linear::AddShared { address: value, .. }
            | Linear::Output { address: value, .. }
            | Linear::Seed { weight: value, .. }
            | Linear::Unknown { when: value, .. }
            | Linear::Forbid { when: value, .. } => Values::from_slice(&[value]),
            Linear::Range { ref args, .. } => args.clone(),
        }
    }

    /// Where its transpose may add: for a load, a strided copy or a matrix product.
    pub fn adds_at(&self) -> Option<Value> {
        match *self {
            Linear::Load { address, .. } => Some(address),
            Linear::Range { op: Op::CallGenerated(_) | Op::Support(Routine::MoveToShared), ref args } => Some(args[1]),
            Linear::Range { op: Op::CallStrided { strides: 2, .. }, ref args } => Some(args[product::C]),
            _ => None,
        }
    }

    pub fn moves(&self) -> &[(Tangent, Option<Tangent>)] {
        if let Linear::Moves(moves) = self { moves } else { &[] }
    }

    /// The tangents that it uses other than as a term or in a move.
    pub fn consumes(&self) -> &[Tangent] {
        match self {
            Linear::Store { input, .. }
            | Linear::AddShared { input, .. }
            | Linear::Output { input, .. }
            | Linear::Forbid { input, .. } => std::slice::from_ref(input),
            Linear::Through { inputs, .. } => inputs,
            _ => &[],
        }
    }

    pub fn consumes_mut(&mut self) -> &mut [Tangent] {
        match self {
            Linear::Store { input, .. }
            | Linear::AddShared { input, .. }
            | Linear::Output { input, .. }
            | Linear::Forbid { input, .. } => std::slice::from_mut(input),
            Linear::Through { inputs, .. } => inputs,
            _ => &mut [],
        }
    }

    pub fn for_each_tangent(&self, mut visit: impl FnMut(Tangent)) {
        match self {
            Linear::Sum { out, terms } => terms.iter().map(|term| term.0).chain([*out]).for_each(visit),
            Linear::Moves(moves) => {
                moves.iter().flat_map(|&(out, input)| input.into_iter().chain([out])).for_each(visit)
            }
            Linear::Load { out: tangent, .. }
            | Linear::Store { input: tangent, .. }
            | Linear::AddShared { input: tangent, .. }
            | Linear::Seed { input: tangent, .. }
            | Linear::Output { input: tangent, .. }
            | Linear::Unknown { out: tangent, .. }
            | Linear::Forbid { input: tangent, .. } => visit(*tangent),
            Linear::Range { .. } => {}
            Linear::Through { outs, inputs, .. } => outs.iter().chain(inputs).copied().for_each(visit),
        }
    }
}

/// A read of active `f32`s, within `size` bytes from a pointer of the program.
#[derive(Clone, Copy)]
pub struct NarrowRead {
    pub pointer: Node,
    pub size: i64,
}

/// The two functions that stand for an instance.
#[derive(Clone, Copy)]
pub struct Sweeps {
    pub forward: FuncId,
    pub reverse: FuncId,
}

impl Sweeps {
    pub fn reserve(generated: &mut Generated) -> Self {
        Sweeps { forward: generated.reserve(), reverse: generated.reserve() }
    }
}

/// A block of direct shadow memory, as the function that makes it sees it.
#[derive(Clone, Copy)]
pub struct ShadowBlock {
    pub object: Object,
    pub start: Value,
    pub size: Value,
}

#[derive(Clone)]
pub struct Linearized {
    /// `None` for a function that the pass made up.
    pub instance: Option<Instance>,
    pub shadow_blocks: Vec<ShadowBlock>,
    /// For each instruction that was added, the one of the original that it serves.
    pub serves: SecondaryMap<Inst, Option<Inst>>,
    /// The instructions that only save something for the reverse sweep.
    pub saves: SecondaryMap<Inst, bool>,
    /// The instructions that keep or check probes, which only a first run does.
    pub probes: SecondaryMap<Inst, bool>,
    /// For the tangents of block parameters, those parameters.
    pub params_of: SecondaryMap<Tangent, Option<Value>>,
    /// Of the addresses of loads and stores.
    pub zones: SecondaryMap<Value, Option<u8>>,
    /// Of the addresses that the reverse sweep adds to.
    pub sharing: SecondaryMap<Value, Sharing>,
    /// Likewise, where they are those of `f32`s.
    pub narrow_reads: SecondaryMap<Value, Option<NarrowRead>>,
    /// Set for a parallel loop that keeps its threads.
    pub threaded: Option<ThreadedLoop>,
    /// Forward functions, and the numbers by which it calls their variants that reverse at once.
    pub at_once: Vec<(FuncId, FuncId)>,
    /// The conditions of choices that compare no active float, and so should be the same at other points.
    pub masks: SecondaryMap<Value, bool>,
    /// The primal code, with shadows, handles and slopes.
    pub function: Function,
    pub tangents: PrimaryMap<Tangent, TangentData>,
    pub ops: SecondaryMap<Block, Vec<Linear>>,
    /// For each operation, how many of its block's instructions come before it.
    pub places: SecondaryMap<Block, Vec<usize>>,
    pub params: Vec<Tangent>,
    pub results: Vec<Tangent>,
}

impl Linearized {
    pub fn new(function: Function, instance: Option<Instance>) -> Self {
        let (tangents, ops, places, params, results) = Default::default();
        Linearized {
            instance,
            shadow_blocks: Vec::new(),
            params_of: SecondaryMap::new(),
            serves: SecondaryMap::new(),
            saves: SecondaryMap::new(),
            probes: SecondaryMap::new(),
            zones: SecondaryMap::new(),
            sharing: SecondaryMap::new(),
            narrow_reads: SecondaryMap::new(),
            threaded: None,
            at_once: Vec::new(),
            masks: SecondaryMap::new(),
            function,
            tangents,
            ops,
            places,
            params,
            results,
        }
    }

    pub fn new_tangent(&mut self, block: Block, ty: Type) -> Tangent {
        self.tangents.push(TangentData { ty, block })
    }

    /// Puts an operation after the instructions that the block has so far.
    pub fn emit(&mut self, block: Block, op: Linear) {
        self.places[block].push(self.function.blocks[block].insts.len());
        self.ops[block].push(op);
    }

    pub fn sum(&mut self, block: Block, ty: Type, terms: SmallVec<[(Tangent, Slope); 2]>) -> Tangent {
        let out = self.new_tangent(block, ty);
        self.emit(block, Linear::Sum { out, terms });
        out
    }
}
