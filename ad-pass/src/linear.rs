//! The linear part of a derivative: what linearization writes and transposition reads.
//!
//! Beside each block of a function stands a list of operations on tangents. They may use the function's values as
//! coefficients and addresses, but the function never uses a tangent.

use crate::ir::{Block, Function, Op, Type, Value, Values, entities};
use crate::rules::slopes::Slope;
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
    /// Nothing but other loads touches the tangents of the argument.
    Load {
        out: Tangent,
        address: Value,
        align: u32,
        is_argument: bool,
    },
    Store {
        address: Value,
        input: Tangent,
        align: u32,
    },
    Seed {
        input: Tangent,
        weight: Value,
    },
    /// An operation given by its transpose, which takes `args` and the adjoints of `outs`, and returns what to add to
    /// the adjoints of `inputs`.
    Given {
        transpose: Op,
        args: Values,
        outs: Vec<Tangent>,
        inputs: Vec<Tangent>,
    },
}

impl Linear {
    pub fn for_each_tangent(&self, mut visit: impl FnMut(Tangent)) {
        match self {
            Linear::Sum { out, terms } => terms.iter().map(|term| term.0).chain([*out]).for_each(visit),
            Linear::Moves(moves) => {
                moves.iter().flat_map(|&(out, input)| input.into_iter().chain([out])).for_each(visit)
            }
            Linear::Load { out: tangent, .. }
            | Linear::Store { input: tangent, .. }
            | Linear::Seed { input: tangent, .. } => visit(*tangent),
            Linear::Given { outs, inputs, .. } => outs.iter().chain(inputs).copied().for_each(visit),
        }
    }
}

pub struct Linearized {
    /// The primal code, with shadows, handles and slopes.
    pub function: Function,
    pub tangents: PrimaryMap<Tangent, TangentData>,
    pub ops: SecondaryMap<Block, Vec<Linear>>,
    pub params: Vec<Tangent>,
    pub results: Vec<Tangent>,
}
